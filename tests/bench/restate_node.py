"""A single Restate node with the service of peers/restate_app.py."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from common import HERE, Process, now, scratch
from http_load import LOOPBACK, Client, free_ports, new_keys

CONFIG = """\
base-dir = "{folder}"
node-name = "bench"
disable-telemetry = true
log-filter = "error"
listen-mode = "tcp"
bind-ip = "{host}"
advertised-host = "{host}"
bind-port = {fabric}
admin.bind-address = "{host}:{admin}"
ingress.bind-address = "{host}:{ingress}"
"""


@dataclass(frozen=True)
class Node:
    server: Process
    ingress: Client

    def chain_rate(self, size: int) -> float:
        start = now()
        assert int(self.ingress.call("/Bench/chain", size)) == size
        return size / (now() - start)

    def job_rates(self, count: int) -> tuple[float, float]:
        """Keyed invocations accepted a second, and finished a second."""
        keys = new_keys(count)
        accepted = self.ingress.load("/Bench/echo/send", 1, keys)
        self.ingress.load("/Bench/echo", 1, keys)  # The same keys attach, which drains the backlog.
        return count / accepted, count / self.ingress.load("/Bench/echo", 1, new_keys(count))


@contextmanager
def started(peers: Path) -> Iterator[Node]:
    # The native binary, since the memory of its Node wrapper says nothing.
    (binary,) = peers.glob("node_modules/@restatedev/restate-server-linux-*/bin/restate-server")
    fabric, admin, ingress, service = free_ports(4)
    app = (peers / "venv/bin/python", HERE / "peers/restate_app.py", f"{LOOPBACK}:{service}")
    with scratch() as project:
        ports = {"fabric": fabric, "admin": admin, "ingress": ingress}
        text = CONFIG.format(folder=project.root, host=LOOPBACK, **ports)
        command = (binary, "--no-logo", "--config-file", project.write("restate.toml", text))
        with project.spawn(*command, quiet=True) as server, project.spawn(*app):
            Client(admin).call("/deployments", {"uri": f"http://{LOOPBACK}:{service}"})
            node = Node(server, Client(ingress))
            for _ in range(100):  # Touches the partitions, which start one by one.
                node.ingress.call("/Bench/echo", 0)
            yield node
