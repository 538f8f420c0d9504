"""A real RTSP server (MediaMTX) on loopback, its publishers, and a proxy that drops packets."""

import contextlib
import hashlib
import json
import socket
import socketserver
import ssl
import subprocess
import threading
from pathlib import Path

from harness import wait_until
from video_helpers import FFMPEG, TOOL_DIRECTORY

USERNAME, PASSWORD = "ranger", "p@ss#w0rd!+"


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Certificate:
    """A self-signed certificate. Like a camera's, it does not name its address by default."""

    def __init__(self, directory, subject_name="DNS:camera.invalid"):
        self.path, self.key_path = Path(directory) / "cert.pem", Path(directory) / "key.pem"
        command = [TOOL_DIRECTORY / "openssl", "req", "-x509", "-nodes", "-subj", "/CN=IPCamera"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
        command += ["-addext", f"subjectAltName={subject_name}"]
        command += ["-out", self.path, "-keyout", self.key_path]
        subprocess.run(command, check=True, capture_output=True)
        encoded = ssl.PEM_cert_to_DER_cert(self.path.read_text())
        self.fingerprint = hashlib.sha256(encoded).hexdigest()


class RtspServer:
    """Anyone may publish. Reading a path that begins with "private" needs USERNAME and PASSWORD.

    `redirects` maps a path to a URL, in which "{port}" stands for the server's RTSP port.
    """

    def __init__(self, directory, auth_method="basic", redirects=None, certificate=None):
        self.port, self.tls_port = find_free_port(), find_free_port()
        self.url = f"rtsp://127.0.0.1:{self.port}"
        self.tls_url = f"rtsps://127.0.0.1:{self.tls_port}"
        self.certificate = certificate or Certificate(directory)
        self.log_path, self.config_path = Path(directory) / "log", Path(directory) / "mediamtx.yml"
        self.publishers = {}
        paths = {
            path: {"source": "redirect", "sourceRedirect": url.format(port=self.port)}
            for path, url in (redirects or {}).items()
        }
        public = [{"action": "publish"}, {"action": "read", "path": "~^[^p]|^p[^r]"}]
        config = {
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspsAddress": f"127.0.0.1:{self.tls_port}",
            "rtspTransports": ["tcp"],
            "rtspEncryption": "optional",
            "rtspServerCert": str(self.certificate.path),
            "rtspServerKey": str(self.certificate.key_path),
            "rtspAuthMethods": [auth_method],
            "authInternalUsers": [
                {"user": "any", "permissions": public},
                {"user": USERNAME, "pass": PASSWORD, "permissions": [{"action": "read"}]},
            ],
            "paths": {**paths, "all_others": None},
        }
        self.config_path.write_text(json.dumps(config))
        with self.log_path.open("w") as log:
            command = [TOOL_DIRECTORY / "mediamtx", self.config_path]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until(lambda: self.count_log_lines("listener opened on") == 2)

    def count_log_lines(self, text):
        log = self.log_path.read_text()
        assert self.process.poll() is None, log
        return log.count(text)

    def count_sessions(self, path):
        """Returns how many readers of `path` there have been."""
        return self.count_log_lines(f"is reading from path '{path}'")

    def publish(self, path, video_path):
        """Plays a video file in a loop, in real time and without re-encoding. Returns its URL."""
        announcement = f"is publishing to path '{path}'"
        previous_count = self.count_log_lines(announcement)
        command = [*FFMPEG, "-re", "-stream_loop", "-1", "-i", video_path, "-c", "copy"]
        command += ["-f", "rtsp", "-rtsp_transport", "tcp", f"{self.url}/{path}"]
        self.publishers[path] = subprocess.Popen(command)
        wait_until(lambda: self.count_log_lines(announcement) > previous_count)
        return f"{self.url}/{path}"

    def unpublish(self, path):
        publisher = self.publishers.pop(path)
        publisher.kill()
        publisher.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for path in list(self.publishers):
            self.unpublish(path)
        self.process.kill()
        self.process.wait()


class LossyHandler(socketserver.BaseRequestHandler):
    def handle(self):
        with (
            socket.create_connection(("127.0.0.1", self.server.target_port)) as upstream,
            contextlib.suppress(OSError),
        ):
            threading.Thread(target=self.forward_requests, args=(upstream,), daemon=True).start()
            self.forward_responses(upstream.makefile("rb"))

    def forward_requests(self, upstream):
        with contextlib.suppress(OSError):
            while data := self.request.recv(4096):
                upstream.sendall(data)
            upstream.shutdown(socket.SHUT_RDWR)

    def forward_responses(self, stream):
        fragment_index = 0  # within the current video frame
        while first_byte := stream.read(1):
            if first_byte != b"$":  # RTSP's text, as opposed to an interleaved packet
                self.request.sendall(first_byte)
                continue
            header = stream.read(3)
            packet = stream.read(int.from_bytes(header[1:]))
            is_rtp = header[:1] == b"\0"
            if not (is_rtp and self.server.should_drop(fragment_index)):
                self.request.sendall(first_byte + header + packet)
            if is_rtp:
                ends_frame = packet[1] & 0x80
                fragment_index = 0 if ends_frame else fragment_index + 1


class LossyProxy(socketserver.ThreadingTCPServer):
    """Relays RTSP over TCP, less the RTP packets for which `should_drop(index in frame)` holds."""

    daemon_threads = True

    def __init__(self, target_port, should_drop):
        super().__init__(("127.0.0.1", 0), LossyHandler)
        self.target_port, self.should_drop = target_port, should_drop
        self.url = f"rtsp://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
