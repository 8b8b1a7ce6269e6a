"""A token server on loopback, whose unsigned tokens a `secure` Cluster takes if they have its SCOPE."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus

from tests.support.broker import SCOPE

CLIENT, SECRET = "flowbrake:ci", "s3cret+with/odd=signs"


def _part(document):
    return base64.urlsafe_b64encode(json.dumps(document).encode()).decode().rstrip("=")


class TokenServer(ThreadingHTTPServer):
    """Set `answer` to a (status, body) to give that instead. With `in_form` it looks for the secret only there."""

    def __init__(self, life=3600, *, in_form=False, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.life, self.in_form, self.answer, self.issued = life, in_form, None, []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/token"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def settings(self, **changes):
        """As `Connection` takes them."""
        usual = {"token_url": self.url, "client_id": CLIENT, "client_secret": SECRET, "scope": SCOPE}
        return {f"sasl_{name}": value for name, value in {"mechanism": "OAUTHBEARER", **usual, **changes}.items()}

    def grant(self, form, basic):
        login = [form.get("client_id"), form.get("client_secret")] if self.in_form else basic
        if login != [CLIENT, SECRET] or form["grant_type"] != "client_credentials":
            return 401, json.dumps({"error": "invalid_client", "error_description": f"not {basic}"})
        claims = {"sub": CLIENT, "scope": form.get("scope", ""), "exp": time.time() + self.life}
        self.issued.append(f"{_part({'alg': 'none'})}.{_part(claims)}.")
        return 200, json.dumps({"access_token": self.issued[-1], "token_type": "Bearer", "expires_in": self.life})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        basic = base64.b64decode(self.headers.get("authorization", "").removeprefix("Basic ")).decode()
        status, body = self.server.answer or self.server.grant(form, [*map(unquote_plus, basic.split(":"))])
        self.send_response(status)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
