"""Strict mocks of Slack's incoming webhooks, Discord's webhooks and Telegram's Bot API.

Each accepts only what the service documents, and records any other request as a violation.
"""

import email.parser
import email.policy
import http.server
import io
import json
import re
import threading
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from PIL import Image


@dataclass
class Message:
    source: str  # the text as it was sent, with the service's escapes
    text: str  # the text as the service shows it, followed by its links
    image: Image.Image | None = None
    edit_count: int = 0


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            queued = self.server.queued_responses
            status, body = queued.pop(0) if queued else self.server.respond(self)
        except (AssertionError, KeyError, ValueError) as error:
            self.server.violations.append(error)
            status, body = 400, "invalid_payload"
        if not status:
            return  # closes the connection without a response
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_PATCH = do_POST

    def log_message(self, *_):
        pass


def parse_body(request):
    """Returns the fields, and the files as {field name: (file name, image)}."""
    if request.headers.get_content_type() == "application/json":
        return json.loads(request.body), {}
    assert request.headers.get_content_type() == "multipart/form-data"
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    form = email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(head + request.body)
    fields, files = {}, {}
    for part in form.iter_parts():
        name = part.get_param("name", header="content-disposition")
        content = part.get_payload(decode=True)
        if part.get_filename():
            assert len(content) <= 10_000_000, "the file is too large"
            files[name] = part.get_filename(), Image.open(io.BytesIO(content), formats=["JPEG"])
        else:
            fields[name] = content.decode()
    return fields, files


class ChatMock(http.server.HTTPServer):
    """`messages` maps an id to its Message. `queued_responses` are (status, body) to send first."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.messages, self.violations, self.queued_responses = {}, [], []
        self.last_id = 100
        self.url = f"http://127.0.0.1:{self.server_port}{self.path}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def add_message(self, message):
        self.last_id += 1
        self.messages[self.last_id] = message
        return self.last_id

    def replace_message(self, message_id, message):
        message.edit_count = self.messages[message_id].edit_count + 1
        self.messages[message_id] = message

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        assert not self.violations, self.violations


class SlackMock(ChatMock):
    format, secret = "slack", "s3cretSlackToken"
    path = f"/services/T000/B000/{secret}"

    @staticmethod
    def render_text(text, allows_link=False):
        if allows_link and (link := re.fullmatch(r"<(https?://[^|<>]+)\|[^<>]+>", text)):
            text = link[1]
        assert not re.search(r"[<>]|&(?!amp;|lt;|gt;)", text), f"unescaped text: {text}"
        return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")

    def render_block(self, block):
        assert block.keys() == {"type", "text"}
        text = block["text"]
        assert 1 <= len(text["text"]) <= {"header": 150, "section": 3000}[block["type"]]
        option = {"plain_text": "emoji", "mrkdwn": "verbatim"}[text["type"]]
        assert text.keys() <= {"type", "text", option}
        assert block["type"] == "section" or text["type"] == "plain_text"
        return self.render_text(text["text"], allows_link=text["type"] == "mrkdwn")

    def respond(self, request):
        assert (request.command, request.path) == ("POST", self.path)
        assert request.headers.get_content_type() == "application/json"
        payload = json.loads(request.body)
        assert payload.keys() <= {"text", "blocks", "mrkdwn", "unfurl_links"}
        assert self.render_text(payload["text"])
        assert len(payload["blocks"]) <= 50
        text = "\n".join(self.render_block(block) for block in payload["blocks"])
        self.add_message(Message(payload["text"], text))
        return 200, "ok"


class DiscordMock(ChatMock):
    format, secret = "discord", "s3cretDiscordToken"
    path = f"/api/webhooks/42/{secret}?thread_id=7"

    @staticmethod
    def parse_message(request):
        payload, files = parse_body(request)
        if files:
            assert payload.keys() == {"payload_json"}
            payload = json.loads(payload["payload_json"])
        assert payload.keys() <= {"embeds", "attachments", "allowed_mentions"}
        assert payload["allowed_mentions"] == {"parse": []}
        uploads = {f"files[{item['id']}]": item["filename"] for item in payload["attachments"]}
        assert uploads == {field: name for field, (name, _) in files.items()}
        (embed,) = payload["embeds"]
        assert embed.keys() <= {"title", "description", "url", "color", "image"}
        assert len(embed["title"]) <= 256
        assert len(embed["description"]) <= 4096
        assert re.match("https?://", embed.get("url", "http://"))
        images = {f"attachment://{name}": image for name, image in files.values()}
        source = f"{embed['title']}\n{embed['description']}"
        assert not re.search(r"[*_~`|<\[\\]", re.sub(r"\\[\W_]", "", source)), f"markup: {source}"
        text = re.sub(r"\\([\W_])", r"\1", source) + "\n" + embed.get("url", "")
        return Message(source, text, images[embed["image"]["url"]] if "image" in embed else None)

    def respond(self, request):
        url, base = urlsplit(request.path), urlsplit(self.path).path
        query, message = dict(parse_qsl(url.query)), self.parse_message(request)
        if request.command == "POST":
            assert (url.path, query) == (base, {"wait": "true", "thread_id": "7"})
            return 200, {"id": str(self.add_message(message))}
        assert query == {"thread_id": "7"}
        message_id = int(url.path.removeprefix(f"{base}/messages/"))
        if message_id not in self.messages:
            return 404, {"message": "Unknown Message", "code": 10008}
        self.replace_message(message_id, message)
        return 200, {"id": str(message_id)}


class TelegramMock(ChatMock):
    format, secret = "telegram", "s3cretTelegramToken"
    path = f"/bot123:{secret}/sendMessage?chat_id=-100200"

    def respond(self, request):
        assert request.command == "POST"
        method = request.path.removeprefix(f"/bot123:{self.secret}/")
        fields, files = parse_body(request)
        key, max_length, other_keys = {
            "sendMessage": ("text", 4096, set()),
            "sendPhoto": ("caption", 1024, {"photo"}),
            "editMessageText": ("text", 4096, {"message_id"}),
            "editMessageCaption": ("caption", 1024, {"message_id"}),
        }[method]
        assert fields.keys() | files.keys() == {"chat_id", key} | other_keys
        assert fields["chat_id"] == "-100200"
        assert 1 <= len(fields[key].encode("utf-16-le")) / 2 <= max_length
        message = Message(fields[key], fields[key], files["photo"][1] if files else None)
        if method.startswith("send"):
            return 200, {"ok": True, "result": {"message_id": self.add_message(message)}}

        previous = self.messages.get(fields["message_id"])
        if not previous or previous.text == message.text:
            reason = "message is not modified" if previous else "message to edit not found"
            return 400, {"ok": False, "error_code": 400, "description": f"Bad Request: {reason}"}
        assert (previous.image is not None) == (key == "caption"), "the wrong kind of edit"
        message.image = previous.image
        self.replace_message(fields["message_id"], message)
        return 200, {"ok": True, "result": {"message_id": fields["message_id"]}}
