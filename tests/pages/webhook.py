"""Alertmanager's receiver. Prints "up", then "PATH STATUS ALERT ROBOT PROPERTY" for each alert."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        notification = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        for alert in notification["alerts"]:
            names = [alert["labels"].get(it, "-") for it in ("alertname", "instance", "property")]
            print(self.path, alert["status"], *names, flush=True)
        self.send_response(200)
        self.end_headers()


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 5001), Receiver)
    print("up", flush=True)
    server.serve_forever()
