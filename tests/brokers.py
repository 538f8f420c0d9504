"""Runs real ntfy and Mosquitto servers on loopback."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import requests

from harness import wait_until

ENVIRONMENT = Path(sys.prefix)


class LoopbackDaemon:
    """A subclass sets `command`, which listens on `port`, and then calls start()."""

    def __init__(self, directory):
        directory.mkdir()
        self.log = directory / "log"
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self.port = unused.getsockname()[1]

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log)
        wait_until(self._is_listening)

    def _is_listening(self):
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket() as connection:
            return connection.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class NtfyServer(LoopbackDaemon):
    def __init__(self, directory, allows_attachments=True):
        super().__init__(directory)
        self.url = f"http://127.0.0.1:{self.port}"
        config = {"listen-http": f"127.0.0.1:{self.port}", "base-url": self.url}
        if allows_attachments:
            config["attachment-cache-dir"] = str(directory / "attachments")
        (directory / "server.yml").write_text(json.dumps(config))
        self.command = [ENVIRONMENT / "bin" / "ntfy", "serve", "--config", directory / "server.yml"]
        self.session = requests.Session()
        self.session.trust_env = False
        self.start()

    def list_messages(self, topic):
        response = self.session.get(f"{self.url}/{topic}/json?poll=1", timeout=60)
        return [json.loads(line) for line in response.content.splitlines()]


class MosquittoBroker(LoopbackDaemon):
    """It keeps nothing across a restart. `certificate` is (chain, key), for a second, TLS port."""

    username, password = "tower", "hunter2@/:"

    def __init__(self, directory, certificate=None):
        super().__init__(directory)
        passwords = directory / "passwords"
        create = [ENVIRONMENT / "bin" / "mosquitto_passwd", "-c", "-b", passwords]
        subprocess.run([*create, self.username, self.password], check=True, capture_output=True)
        # `user` applies only when it is started as root, and keeps its files readable.
        lines = ["user root", f"password_file {passwords}", f"listener {self.port} 127.0.0.1"]
        if certificate:
            with socket.create_server(("127.0.0.1", 0)) as unused:
                self.tls_port = unused.getsockname()[1]
            lines += [f"listener {self.tls_port} 127.0.0.1"]
            lines += [f"certfile {certificate[0]}", f"keyfile {certificate[1]}"]
        (directory / "config").write_text("\n".join(lines) + "\n")
        self.command = [ENVIRONMENT / "sbin" / "mosquitto", "-c", directory / "config"]
        self.start()

    def read_retained(self):
        """{topic: payload}, as a new subscriber receives them."""
        client = ["-h", "127.0.0.1", "-p", str(self.port), "-u", self.username, "-P", self.password]
        subscribe = [ENVIRONMENT / "bin" / "mosquitto_sub", *client, "-t", "#", "--retained-only"]
        output = subprocess.run(
            [*subscribe, "-W", "1", "-F", "%t %x"], capture_output=True, text=True, check=False
        ).stdout
        return {line.split()[0]: bytes.fromhex(line.split()[1]) for line in output.splitlines()}
