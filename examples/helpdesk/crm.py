"""Stands in for two outside services, on 127.0.0.1:8090 or the port given. It prints each request.

/plan says that bigco.example has the gold plan. /page fails the first time that it sees an Idempotency-Key.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

seen: set[str] = set()


class Services(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = self.headers["Idempotency-Key"]
        if self.path == "/plan":
            status, reply = 200, {"plan": "gold" if body["email"].endswith("@bigco.example") else "free"}
        else:
            status, reply = 200 if key in seen else 503, {}
            seen.add(key)
        print(json.dumps({"path": self.path, "body": body, "status": status}), flush=True)
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8090), Services).serve_forever()
