"""A webhook receiver on loopback."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks.webhooks import Webhook

SLOW_RESPONSE = "trickle"


class WebhookReceiver(ThreadingHTTPServer):
    """Record requests and reply with each of `responses` in order, then with status 204.

    A response is a status code, or SLOW_RESPONSE to send one byte every 0.1 seconds.
    """

    def __init__(self, *responses, tls=None):
        super().__init__(("127.0.0.1", 0), _WebhookHandler)
        self.pending_responses, self.received_requests = list(responses), []
        self.url = f"{'https' if tls else 'http'}://localhost:{self.server_port}/hook?token=hush"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def verify_events(self, secret):
        """Return the received payloads. Raises if a signature does not match `secret`."""
        return [Webhook(secret).verify(body, headers) for headers, body in self.received_requests]

    def list_event_types(self):
        return [json.loads(body)["type"] for _, body in self.received_requests]

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received_requests.append(
            (dict(self.headers), self.rfile.read(int(self.headers["Content-Length"])))
        )
        response = self.server.pending_responses.pop(0) if self.server.pending_responses else 204
        if response != SLOW_RESPONSE:
            self.send_response(response)
            self.send_header("Location", self.server.url)
            self.end_headers()
            return
        with suppress(OSError):
            for byte in b"HTTP/1.1 200 " + b"x" * 600:
                self.wfile.write(bytes([byte]))
                time.sleep(0.1)

    def log_message(self, *_):
        pass
