"""Camera sources: RTSP against a real MediaMTX, MJPEG, pinned certificates and the test route."""

import contextlib
import io
import os
import signal
import socket
import ssl
import time
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from PIL import Image

import contract
import synthetic
from camera_helpers import LEFT, get_camera_status, list_event_types
from harness import Server, get_child_pids, has_exited, wait_until
from mocks import MockHttpServer
from rtsp_helpers import PASSWORD, USERNAME, Certificate, LossyProxy, RtspServer
from video_helpers import encode_video

LOGIN = {"username": USERNAME, "password": PASSWORD}
FAST = {"interval_seconds": 0.1, "silent_seconds": 600}
CHEAP = {**FAST, "model": "ffdet-n", "size": 128}
ALLOW_LOOPBACK = ("--allow-net", "127.0.0.1")
TEST_ROUTE = "/v1/cameras/unsaved/test"
SNAPSHOT = synthetic.draw_frame(0, LEFT)


def decode_image(data):
    return Image.open(io.BytesIO(data)).convert("RGB")


def assert_shows_scene(jpeg):
    difference = np.asarray(decode_image(jpeg), float) - np.asarray(decode_image(SNAPSHOT))
    assert np.abs(difference).mean() < 8


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """SNAPSHOT's scene with sensor noise, so that no two frames are equal."""
    directory, scene = tmp_path_factory.mktemp("videos"), np.asarray(decode_image(SNAPSHOT))
    noise = np.random.default_rng(0).normal(0, 5, (40, *scene.shape[:2], 1))
    images = [Image.fromarray(frame) for frame in (scene + noise).clip(0, 255).astype(np.uint8)]
    options = {"frame_rate": 20, "parameters": "qp=20:bframes=0:open-gop=0"}
    return {
        "h264": encode_video(directory / "a.mp4", images, "h264", gop_size=5, **options),
        "h265": encode_video(directory / "b.mp4", images, "h265", gop_size=5, **options),
        "long-gop": encode_video(directory / "c.mp4", images, frame_rate=20, gop_size=40),
    }


@pytest.fixture(scope="module")
def forbidden_listener():
    """A socket on a loopback address that `probe_server` may not reach."""
    with socket.create_server(("127.0.0.2", 0)) as listener:
        listener.setblocking(False)
        yield listener


@pytest.fixture(scope="module")
def rtsp_server(tmp_path_factory, videos, forbidden_listener):
    redirects = {
        "moved": "rtsp://127.0.0.1:{port}/h264",
        "loop": "rtsp://127.0.0.1:{port}/loop",
        "escape": f"rtsp://127.0.0.2:{forbidden_listener.getsockname()[1]}/a",
    }
    with RtspServer(tmp_path_factory.mktemp("rtsp"), redirects=redirects) as instance:
        for path, video in {**videos, "private": videos["h264"]}.items():
            instance.publish(path, video)
        yield instance


@pytest.fixture(scope="module")
def probe_server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("server")
    with Server(directory, *ALLOW_LOOPBACK, on_response=contract.validate_response) as instance:
        yield instance


def capture_image(server, url, route=TEST_ROUTE, **settings):
    response = server.send_request(
        "POST", route, json={"url": url, **settings} if url else settings
    )
    assert response.status_code == 200, response.text
    return response.content


def capture_error(server, status, url, **settings):
    return server.expect_error(status, "POST", TEST_ROUTE, json={"url": url, **settings})


def get_camera(server, name):
    return server.request_json("GET", f"/v1/cameras/{name}")


def list_decoder_pids(server):
    pids = []
    for pid in get_child_pids(server.process.pid):
        with contextlib.suppress(OSError):  # it has just exited
            if b"firetower-decoder" in Path(f"/proc/{pid}/cmdline").read_bytes():
                pids.append(pid)
    return pids


def wait_for_new_frames(server, name, count=2):
    target = get_camera(server, name)["frames"] + count
    wait_until(lambda: get_camera(server, name)["frames"] >= target)


@pytest.mark.parametrize("path", ["h264", "h265", "moved"])
def test_a_stream_yields_its_image_and_saves_nothing(probe_server, rtsp_server, path):
    assert_shows_scene(capture_image(probe_server, f"{rtsp_server.url}/{path}"))
    probe_server.expect_error(404, "GET", "/v1/cameras/unsaved")
    assert list_decoder_pids(probe_server) == []


@pytest.mark.parametrize("auth_method", ["basic", "digest"])
def test_a_stream_takes_its_login_from_the_settings_or_the_url(
    probe_server, videos, tmp_path, auth_method
):
    with RtspServer(tmp_path, auth_method) as camera:
        url = camera.publish("private", videos["h264"])
        assert "password" in capture_error(probe_server, 502, url)
        assert_shows_scene(capture_image(probe_server, url, **LOGIN))
        url_with_login = url.replace("//", f"//{USERNAME}:{quote(PASSWORD, safe='')}@")
        assert_shows_scene(capture_image(probe_server, url_with_login))


def test_each_failure_names_its_cause(probe_server, rtsp_server, mock_http_server):
    mock_http_server.routes["/login"] = b"<html>"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        expected = {
            f"rtsp://127.0.0.1:{closed.getsockname()[1]}/a": "Connection refused",
            f"{rtsp_server.url}/absent": "404",
            f"{rtsp_server.url}/loop": "redirected more than",
            f"{mock_http_server.url}/absent": "404",
            f"{mock_http_server.url}/login": "HTML",
        }
        for url, cause in expected.items():
            assert cause in capture_error(probe_server, 502, url)
    assert "rtsp" in capture_error(probe_server, 400, "rtmp://127.0.0.1/a")
    assert "'url'" in probe_server.expect_error(400, "POST", TEST_ROUTE, json={})
    assert "SHA-256" in capture_error(probe_server, 400, rtsp_server.tls_url, tls_fingerprint="ab")


def test_streams_and_their_redirects_obey_the_address_policy(
    probe_server, rtsp_server, forbidden_listener
):
    address = f"127.0.0.2:{forbidden_listener.getsockname()[1]}"
    urls = [f"rtsp://{address}/a", f"rtsps://{address}/a", f"{rtsp_server.url}/escape"]
    urls.append(f"rtsp://[::ffff:127.0.0.2]:{forbidden_listener.getsockname()[1]}/a")
    for url in urls:
        assert "--allow-net" in capture_error(probe_server, 403, url)
    with pytest.raises(BlockingIOError):
        forbidden_listener.accept()


@contextlib.contextmanager
def serve_https(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate.path, certificate.key_path)
    with MockHttpServer() as camera:
        accept = camera.get_request

        def accept_with_tls():
            connection, address = accept()
            return context.wrap_socket(connection, server_side=True), address

        camera.get_request = accept_with_tls
        camera.routes["/snapshot"] = SNAPSHOT
        yield camera, camera.url.replace("http", "https") + "/snapshot"


def test_a_self_signed_certificate_is_trusted_only_by_its_fingerprint(probe_server, rtsp_server):
    fingerprint = rtsp_server.certificate.fingerprint
    as_openssl_prints = bytes.fromhex(fingerprint).hex(":").upper()
    with serve_https(rtsp_server.certificate) as (camera, https_url):
        urls = [https_url, f"{rtsp_server.tls_url}/private"]
        for url in urls:
            assert capture_error(probe_server, 502, url).endswith(f"fingerprint to {fingerprint}")
            mismatch = capture_error(probe_server, 502, url, tls_fingerprint="0" * 64, **LOGIN)
            assert "differs" in mismatch
            assert mismatch.endswith(fingerprint)
        assert camera.requested_paths == []
        for url in urls:
            pinned = {**LOGIN, "tls_fingerprint": as_openssl_prints}
            assert_shows_scene(capture_image(probe_server, url, **pinned))


def test_a_certificate_from_a_trusted_authority_must_name_the_address(
    start_server, rtsp_server, videos, tmp_path
):
    named, unnamed = Certificate(tmp_path, "IP:127.0.0.1"), rtsp_server.certificate
    bundle = tmp_path / "bundle.pem"
    bundle.write_text(named.path.read_text() + unnamed.path.read_text())
    server = start_server(*ALLOW_LOOPBACK, env={"CURL_CA_BUNDLE": str(bundle)})
    with RtspServer(tmp_path, certificate=named) as camera, serve_https(named) as (_, https_url):
        camera.publish("a", videos["h264"])
        for url in (f"{camera.tls_url}/a", https_url):
            assert_shows_scene(capture_image(server, url))
            assert "differs" in capture_error(server, 502, url, tls_fingerprint="0" * 64)
    with serve_https(unnamed) as (_, https_url):
        for url in (f"{rtsp_server.tls_url}/h264", https_url):
            assert "mismatch" in capture_error(server, 502, url)


@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_a_frame_that_lost_a_packet_is_never_returned(probe_server, rtsp_server, codec):
    with LossyProxy(rtsp_server.port, should_drop=lambda index: index == 5) as proxy:
        assert "damaged" in capture_error(probe_server, 502, f"{proxy.url}/{codec}")
        proxy.should_drop = lambda _: False
        assert_shows_scene(capture_image(probe_server, f"{proxy.url}/{codec}"))


def test_a_stream_raises_an_alert_and_its_login_is_never_exposed(start_camera_server, rtsp_server):
    server = start_camera_server(env={"HF_TOKEN": "secret-token"})
    settings = {**FAST, **LOGIN, "url": f"{rtsp_server.tls_url}/private?key=hunter2"}
    settings["tls_fingerprint"] = rtsp_server.certificate.fingerprint
    server.request_json("PUT", "/v1/cameras/ridge", json=settings)
    wait_until(lambda: server.list_items("/v1/alerts"))
    assert list_event_types(server) == ["alert.opened"]
    assert_shows_scene(capture_image(server, None, route="/v1/cameras/ridge/test"))

    [pid] = list_decoder_pids(server)
    exposed = "".join(Path(f"/proc/{pid}/{name}").read_text() for name in ("cmdline", "environ"))
    exposed += server.log_path.read_text() + str(server.list_items("/v1/cameras"))
    for secret in ("w0rd", "hunter2", "secret-token"):
        assert secret not in exposed
    assert "libavcodec" not in Path(f"/proc/{server.process.pid}/maps").read_text()

    server.stop(signal.SIGKILL)
    wait_until(lambda: has_exited(pid))


def test_the_interval_decides_whether_the_connection_stays_open(start_server, rtsp_server):
    server = start_server(*ALLOW_LOOPBACK)
    url = f"{rtsp_server.url}/long-gop"
    server.request_json("PUT", "/v1/cameras/ridge", json={**CHEAP, "url": url})
    wait_for_new_frames(server, "ridge", 8)  # more than the video has keyframes, or it would freeze
    assert get_camera_status(server, "ridge") == "ok"
    assert rtsp_server.count_sessions("long-gop") == 1

    server.request_json("PATCH", "/v1/cameras/ridge", json={"interval_seconds": 3600})
    wait_until(lambda: rtsp_server.count_sessions("long-gop") == 2)
    wait_until(lambda: not list_decoder_pids(server))


def test_a_stream_recovers_from_an_outage_a_crash_and_a_hang(start_server, rtsp_server, videos):
    server = start_server(*ALLOW_LOOPBACK)
    url = rtsp_server.publish("flaky", videos["h264"])
    server.request_json("PUT", "/v1/cameras/ridge", json={**CHEAP, "url": url})
    wait_for_new_frames(server, "ridge")

    for fault in (signal.SIGSEGV, signal.SIGSTOP):
        [pid] = list_decoder_pids(server)
        os.kill(pid, fault)
        assert_shows_scene(capture_image(server, url))
        wait_until(lambda pid=pid: has_exited(pid))
        wait_for_new_frames(server, "ridge")
    assert "camera.unreachable" not in list_event_types(server)

    rtsp_server.unpublish("flaky")
    wait_until(lambda: get_camera_status(server, "ridge") == "unreachable")
    rtsp_server.publish("flaky", videos["h265"])
    wait_until(lambda: get_camera_status(server, "ridge") == "ok")
    server.request_json("DELETE", "/v1/cameras/ridge")
    wait_until(lambda: not list_decoder_pids(server))


def test_a_camera_is_unreachable_after_three_retries_with_backoff(start_server, mock_http_server):
    server, observed = start_server(*ALLOW_LOOPBACK), []

    def fail(_):
        observed.append((time.monotonic(), get_camera_status(server, "ridge")))
        return 503, {}, b""

    mock_http_server.routes["/snapshot"] = fail
    settings = {**CHEAP, "url": f"{mock_http_server.url}/snapshot"}
    server.request_json("PUT", "/v1/cameras/ridge", json=settings)
    wait_until(lambda: len(observed) >= 5)
    times, statuses = zip(*observed[:5], strict=True)
    assert statuses == ("waiting",) * 4 + ("unreachable",)
    assert all(np.diff(times) >= 0.8 * np.array([0.1, 0.2, 0.4, 0.8]))


def serve_mjpeg(content_type, first_part=b""):
    """Returns a route that streams until the client disconnects, with a wrong part length."""

    def stream(request):
        request.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: {content_type}\r\n\r\n".encode())
        header = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: 5\r\n\r\n"
        with contextlib.suppress(ConnectionError):
            request.wfile.write(header + first_part + b"\r\n")
            while not request.server.closing.wait(0.02):
                request.wfile.write(header + SNAPSHOT + b"\r\n")
        return 200, {}, b""

    return stream


@pytest.mark.parametrize(
    ("content_type", "first_part"),
    [
        ("multipart/x-mixed-replace; boundary=frame", SNAPSHOT),
        ("multipart/x-mixed-replace;boundary=--wrong", SNAPSHOT[: len(SNAPSHOT) // 2]),
        ("application/octet-stream", SNAPSHOT[len(SNAPSHOT) // 2 :]),
    ],
    ids=["standard", "truncated-first-frame", "joined-mid-frame"],
)
def test_an_mjpeg_url_yields_its_first_complete_frame(
    probe_server, mock_http_server, content_type, first_part
):
    mock_http_server.routes["/video"] = serve_mjpeg(content_type, first_part)
    url = f"{mock_http_server.url}/video"
    assert_shows_scene(capture_image(probe_server, url))
    from_url = probe_server.request_json("POST", "/v1/classify", json={"url": url})
    assert from_url == probe_server.request_json("POST", "/v1/classify", data=SNAPSHOT)


def test_an_mjpeg_camera_is_polled(start_server, mock_http_server):
    mock_http_server.routes["/video"] = serve_mjpeg("multipart/x-mixed-replace; boundary=frame")
    server = start_server(*ALLOW_LOOPBACK)
    server.request_json("PUT", "/v1/cameras/ridge", json={"url": f"{mock_http_server.url}/video"})
    wait_until(lambda: get_camera_status(server, "ridge") == "ok")
