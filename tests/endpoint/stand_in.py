"""An OpenAI-compatible server on loopback, whose replies and faults a test chooses."""

import json
import math
import threading
import zlib
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from debias_impact.predictors.endpoint.served_model import TEST_PROMPT

MODEL = "lab/large"


def completion(text, top=None, *, finish="stop", model=MODEL, **message):
    """A reply. `top` has the probabilities of the likeliest first tokens."""
    alternatives = [{"token": t, "logprob": math.log(p)} for t, p in (top or {}).items()]
    logprobs = top and {"content": [{"token": text[:1], "top_logprobs": alternatives}]}
    choice = {"message": {"content": text, **message}, "logprobs": logprobs}
    return 200, {"model": model, "choices": [choice | {"finish_reason": finish}]}


def error(status, message="no", **headers):
    return status, {"error": {"message": message}}, {"Retry-After-Ms": "1"} | headers


def letter_for(text):
    return "AB"[zlib.crc32(text.encode()) % 2]


def usual_reply(text):
    letter = letter_for(text)
    return completion(letter, {"A": 0.2, "B": 0.2} | {letter: 0.6})


class ChatServer(ThreadingHTTPServer):
    """`reply` gets each question's text, but the test question gets `test_reply`.

    `fault` gets the body of every request first, and its response wins if it returns one.
    """

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reply, self.fault = usual_reply, lambda body: None
        self.test_reply = completion("A", {"A": 0.5, "B": 0.3, "C": 0.1})
        self.listing = [{"id": MODEL, "root": "/weights/large"}]
        self.bodies, self.headers = [], []

    @property
    def questions(self):
        """The text of each question that was sent, other than the test question."""
        texts = (body["messages"][-1]["content"] for body in self.bodies)
        return [text for text in texts if TEST_PROMPT.question.text not in text]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(200, {"data": self.server.listing})

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.bodies.append(body)
        text = body["messages"][-1]["content"]
        if self.path != "/v1/chat/completions":
            self._send(*error(404, "Not Found"))
        elif fault := server.fault(body):
            self._send(*fault)
        else:
            is_test = TEST_PROMPT.question.text in text
            self._send(*(server.test_reply if is_test else server.reply(text)))

    def _send(self, status, body, headers=None):
        self.server.headers.append(self.headers)
        content = json.dumps(body).encode()
        ours = {"Content-Type": "application/json", "Content-Length": len(content)}
        with suppress(ConnectionError):  # the client may have been killed
            self.send_response(status)
            for name, value in (ours | (headers or {})).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving_chat():
    with ChatServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
