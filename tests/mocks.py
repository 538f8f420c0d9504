"""A mock HTTP server on loopback, for cameras, webhook receivers and downloads."""

import contextlib
import http.server
import threading


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requested_paths.append(self.path)
        route = self.server.routes.get(self.path)
        if callable(route):
            status, headers, body = route(self)
        elif isinstance(route, str):
            status, headers, body = 302, {"Location": route}, b""
        else:
            status, headers, body = 404 if route is None else 200, {}, route or b""
        with contextlib.suppress(ConnectionError):  # a client may reject a large body
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class MockHttpServer(http.server.ThreadingHTTPServer):
    """`routes` maps a path to a body, a redirect URL, or request -> (status, headers, body)."""

    request_queue_size = 1024
    block_on_close = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.routes, self.requested_paths, self.url = {}, [], f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()  # releases the requests blocked in hang()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def hang(self, _):
        self.closing.wait(300)
        return 500, {}, b""

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
