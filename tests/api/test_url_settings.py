"""The flags that take URLs, and what the console learns of them."""

import subprocess

import pytest

from harness import BINARY


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--mqtt-url", "http://tower:hunter2@127.0.0.1:1"),
        ("--mqtt-url", "mqtt://127.0.0.1:1/a/+"),
        ("--public-url", "fire.example.org"),
        ("--public-url", "https://tower:hunter2@fire.example.org"),
        ("--tile-url", "https://tiles.example.org/tile.png"),
        ("--tile-url", "https://{s}.example.org/{z}/{x}/{y}.png"),
        ("--tile-url", "https://example.org;script-src */{z}/{x}/{y}.png"),
    ],
)
def test_an_invalid_url_flag_stops_the_server(tmp_path, flag, value):
    command = [BINARY, "serve", "--listen", "127.0.0.1:0", "--data", tmp_path, flag, value]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode != 0
    assert f"{flag} must be" in result.stderr
    assert "hunter2" not in result.stderr


def test_the_console_may_load_only_the_configured_tiles(server, start_server):
    template = "https://tiles.example.org:8443/topo/{z}/{x}/{y}.png?key=1"
    mapped = start_server("--tile-url", template, "--tile-attribution", "© Example")
    settings = mapped.request_json("GET", "/v1/settings")
    assert (settings["tile_url"], settings["tile_attribution"]) == (template, "© Example")
    default, extended = (
        running.send_request("GET", "/").headers["Content-Security-Policy"]
        for running in (server, mapped)
    )
    assert extended == default.replace("blob:;", "blob: https://tiles.example.org:8443;")
    assert "http" not in default
    assert server.request_json("GET", "/v1/settings")["tile_url"] is None
