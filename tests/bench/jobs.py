"""Keyed jobs on the resident beside Restate, with an empty store and with a full one."""

import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from uuid import uuid4

import restate_node
import workflows
from common import Settings, now, peak_mib, scratch
from http_load import LOOPBACK, Client, free_ports, new_keys
from rows import Row

Rates = Callable[[int], tuple[float, float]]


def measure(settings: Settings) -> Iterator[Row]:
    batch, stored = settings.size(2000), settings.size(settings.size(100_000))
    (port,) = free_ports(1)
    client = Client(port, uuid4().hex)
    with scratch() as project:
        project.write("job.nika", workflows.workflow(workflows.chain(1)))
        token = project.write("../token", client.token)
        token.chmod(0o600)
        flags = ("--bind", f"{LOOPBACK}:{port}", "--workflows", ".", "--token-file", token)
        with project.spawn(settings.binary, "serve", *flags, quiet=True) as server:
            client.call("/health")
            ours = partial(job_rates, client)
            accepted, finished = rounds(settings, ours, batch)
            memory = peak_mib(server)
            for _ in range(stored // batch):
                ours(batch)
            accepted_later, finished_later = rounds(settings, ours, batch)
            assert not has_jobs(client, "failed")
    against: list[tuple[str, float] | None] = [None] * 3
    if settings.peers:
        with restate_node.started(settings.peers) as node:
            figures = (*rounds(settings, node.job_rates, batch), peak_mib(node.server))
            against = [("Restate", figure) for figure in figures]
    yield Row("Keyed jobs accepted", accepted, "jobs/s", against[0], 3)
    yield Row("Keyed jobs finished", finished, "jobs/s", against[1], 2)
    yield Row("Memory of the resident", memory, "MiB", against[2], 10)
    for work, later, first in (
        ("Accepted", accepted_later, accepted),
        ("Finished", finished_later, finished),
    ):
        yield Row(f"{work}, {stored:,} jobs stored", later, "jobs/s", ("empty", first), 0.8)


def rounds(settings: Settings, rates: Rates, batch: int) -> tuple[float, float]:
    rates(batch)  # Warms the server.
    accepted, finished = zip(*(rates(batch) for _ in settings.runs(7)), strict=True)
    return median(accepted), median(finished)


def job_rates(client: Client, count: int) -> tuple[float, float]:
    """Jobs accepted a second, and finished a second."""
    keys = new_keys(count)
    start = now()
    accepted = client.load("/v1/jobs", {"workflow": "job.nika"}, keys)
    while has_jobs(client, "queued") or has_jobs(client, "running"):
        time.sleep(0.01)
    return count / accepted, count / (now() - start)


def has_jobs(client: Client, status: str) -> bool:
    return bool(json.loads(client.call(f"/v1/jobs?status={status}&limit=1"))["jobs"])
