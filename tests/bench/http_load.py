"""One HTTP client for every server, lean enough to leave the cores to the server."""

import json
import selectors
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from uuid import uuid4

from common import now

LOOPBACK = "127.0.0.1"
CONNECTIONS = 16


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in sockets]


def new_keys(count: int) -> list[str]:
    return [uuid4().hex for _ in range(count)]


@dataclass(frozen=True)
class Client:
    port: int
    token: str = ""

    def headers(self) -> dict[str, str]:
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return {"Host": f"{LOOPBACK}:{self.port}", "Content-Type": "application/json"} | bearer

    def call(self, path: str, body: object = None) -> bytes:
        """A GET, or a POST if there is a body. It is repeated while the server starts."""
        method, payload = ("GET", None) if body is None else ("POST", json.dumps(body))
        for _ in range(600):
            link = HTTPConnection(LOOPBACK, self.port, timeout=120)
            with suppress(ConnectionRefusedError), closing(link):
                link.request(method, path, payload, self.headers())
                if (response := link.getresponse()).status < 300:
                    return response.read()
            time.sleep(0.05)
        raise TimeoutError(f"{path} never succeeded")

    def load(self, path: str, body: object, keys: list[str]) -> float:
        """Seconds to POST once for each key, in a closed loop on every connection."""
        payload = json.dumps(body)
        headers = self.headers() | {"Content-Length": str(len(payload))}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        head = f"POST {path} HTTP/1.1\r\n{lines}Idempotency-Key: "
        requests = iter([f"{head}{key}\r\n\r\n{payload}".encode() for key in keys])
        with ExitStack() as stack, selectors.DefaultSelector() as selector:
            start = now()
            for _ in range(CONNECTIONS):
                link = stack.enter_context(socket.create_connection((LOOPBACK, self.port)))
                if next(turns := converse(link, requests), False):
                    selector.register(link, selectors.EVENT_READ, turns)
            while selector.get_map():
                for ready, _ in selector.select():
                    if not next(ready.data, False):
                        selector.unregister(ready.fileobj)
            return now() - start


def converse(link: socket.socket, requests: Iterator[bytes]) -> Iterator[bool]:
    """Sends requests one at a time, and yields whenever it needs more of a response."""
    for request in requests:
        link.sendall(request)
        response = b""
        while not is_whole(response):
            yield True
            received = link.recv(65536)
            assert received, "the server closed the connection"
            response += received
        assert response.startswith(b"HTTP/1.1 20"), response


def is_whole(response: bytes) -> bool:
    head, ended, body = response.partition(b"\r\n\r\n")
    return bool(ended) and len(body) >= int(head.lower().split(b"content-length:")[1].split()[0])
