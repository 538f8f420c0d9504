"""Camera frames get through whatever clients do, and each client's work is bounded."""

import contextlib
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from PIL import Image

import synthetic
from harness import SANITIZED, build_tar, get_memory_mb, wait_until

IMAGE = synthetic.draw_image(3, ["fire"], (320, 240)).to_jpeg()
FRAMES_PATH = "/v1/cameras/ridge/frames"


def start_with_camera(start_server, *flags):
    server = start_server(*flags)
    server.request_json("PUT", "/v1/cameras/ridge", json={"model": "ffdet-n", "size": 128})
    return server


def send_post(server, target, body, content_length=None):
    """Returns the open socket, without reading the response."""
    head = f"POST {target} HTTP/1.1\r\nHost: localhost\r\n"
    connection = server.open_socket()
    connection.sendall(
        f"{head}Content-Length: {content_length or len(body)}\r\n\r\n".encode() + body
    )
    return connection


def get_queue_depth(server):
    text = server.send_request("GET", "/metrics").text
    return int(text.split("\nfiretower_queue_depth ")[1].split()[0])


def test_excessive_tiling_is_rejected(server):
    large = synthetic.draw_image(3, ["fire"], (640, 480)).to_jpeg()
    detail = server.expect_error(413, "POST", "/v1/detect?size=2048&tile=64", data=large)
    assert "over the limit of 200" in detail


def test_frames_pass_a_full_queue_and_disconnected_work_stops(start_server):
    server = start_with_camera(start_server, "--threads", "1", "--queue", "1")
    large = synthetic.draw_image(3, ["fire"], (1000, 1000)).to_jpeg()
    with contextlib.ExitStack() as clients:
        for _ in range(2):  # 400 tiles each
            clients.enter_context(send_post(server, "/v1/detect?size=640&tile=64", large))
        wait_until(lambda: get_queue_depth(server) == 2)
        server.expect_error(503, "POST", "/v1/detect", data=IMAGE)
        assert server.request_json("POST", FRAMES_PATH, data=IMAGE)["width"] == 320
        assert get_queue_depth(server) == 2
    wait_until(lambda: server.log_path.read_text().count('"status":499') == 2)
    assert get_queue_depth(server) == 0


@pytest.mark.parametrize("target", ["/v1/detect", FRAMES_PATH])
def test_stalled_uploads_do_not_block_a_frame(start_server, target):
    server = start_with_camera(start_server, "--max-image-mb", "2")
    with contextlib.ExitStack() as stalled:
        for size in [1_500_000] * 20 + [100_000] * 40:
            stalled.enter_context(send_post(server, target, bytes(size), 2_000_000))
        assert (
            server.request_json("POST", FRAMES_PATH, data=IMAGE + bytes(1_900_000))["width"] == 320
        )


def test_slow_url_fetches_do_not_take_the_handlers_of_frames(start_server, mock_http_server):
    flags = ["--threads", "1", "--queue", "1", "--allow-net", "127.0.0.0/8"]
    server = start_with_camera(start_server, *flags)
    mock_http_server.routes["/slow"] = mock_http_server.hang
    body = f'{{"url": "{mock_http_server.url}/slow"}}'.encode()
    with contextlib.ExitStack() as clients:
        for _ in range(410):
            clients.enter_context(send_post(server, "/v1/detect", body))
        wait_until(lambda: server.send_request("GET", "/v1/models").status_code == 503)
        assert server.request_json("POST", FRAMES_PATH, data=IMAGE)["width"] == 320
        mock_http_server.closing.set()


def make_blank_png(side):
    return synthetic.encode_image(Image.new("1", (side, side)), "PNG")


@pytest.mark.skipif(SANITIZED, reason="sanitizers multiply memory use")
def test_large_images_share_a_memory_budget(start_server):
    server = start_server("--max-decode-mb", "100", "--threads", "4")
    server.predict("classify", IMAGE)
    before = get_memory_mb([server.process], "VmHWM")
    file = make_blank_png(5500)  # 91 MB as RGB

    def post_image(_):
        return requests.post(f"{server.url}/v1/classify", data=file, proxies={"http": ""})

    with ThreadPoolExecutor(4) as clients:
        assert [response.status_code for response in clients.map(post_image, range(4))] == [200] * 4
    assert get_memory_mb([server.process], "VmHWM") < before + 2 * 91
    for path in ("/v1/explain", "/v1/render", "/v1/detect?masks=true"):
        assert "--max-decode-mb" in server.expect_error(413, "POST", path, data=file)


@pytest.mark.skipif(SANITIZED, reason="sanitizers map more memory than any limit allows")
def test_large_image_under_a_memory_limit_is_rejected(start_server):
    server = start_with_camera(start_server)
    server.request_json("POST", FRAMES_PATH, data=IMAGE)
    limit = int(get_memory_mb([server.process], "VmData") * 1e6) + 250_000_000
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (limit, -1))
    file = make_blank_png(10000)
    for path in ("/v1/explain", "/v1/render", "/v1/classify", FRAMES_PATH):
        assert "MB of memory" in server.expect_error(413, "POST", path, data=file)
    archive = build_tar({"fire/large.png": file})
    assert "MB of memory" in server.send_request("PUT", "/v1/datasets/large", data=archive).text
    assert server.send_request("GET", "/healthz").ok
