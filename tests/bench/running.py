"""Whole runs beside LangGraph, DBOS and Restate: pause and resume, a chain, and a fan-out.

Holdpoint is always timed as a whole process. A peer's chain and fan-out leave out its start-up.
"""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

import restate_node
import workflows
from common import HERE, PAUSED, Finished, Settings, now, scratch
from rows import Row

Command = Sequence[object]


def pause_and_resume(settings: Settings) -> Iterator[Row]:
    start = (settings.binary, "run", "gated.nika")
    answer = (settings.binary, "run", "--resume", "latest", "--answer", "approve=yes")
    pause, resume = gate(start, PAUSED, answer, settings.runs(21))
    pauses, resumes = {}, {}
    if settings.peers:
        for name in ("DBOS", "LangGraph"):
            app = peer(settings.peers, name)
            times = gate((*app, "pause"), 0, (*app, "resume"), settings.runs(5))
            pauses[name], resumes[name] = times
    for work, ours, peers in (("pauses", pause, pauses), ("resumes", resume, resumes)):
        best = min(peers.items(), key=lambda pair: pair[1], default=None)
        yield Row(f"A process that {work}", ours, "ms", best, 50)


def chain(settings: Settings) -> Iterator[Row]:
    size = settings.size(1000)
    runs = [holdpoint(settings, workflows.chain(size)) for _ in settings.runs(7)]
    disk_rate = median(sync_rate(settings, size) for _ in settings.runs(7))
    rates = {}
    if settings.peers:
        with restate_node.started(settings.peers) as node:
            rates["Restate"] = median(node.chain_rate(size) for _ in settings.runs(3))
        for name in ("DBOS", "LangGraph"):
            theirs = [workload(settings.peers, name, "chain", size) for _ in settings.runs(3)]
            rates[name] = size / median(float(run.stdout) for run in theirs)
    best = max(rates.items(), key=lambda pair: pair[1], default=None)
    rate = size * 1000 / median(run.ms for run in runs)
    yield Row(f"{size:,}-step chain", rate, "steps/s", best, 8)
    yield Row("That chain beside the disk", rate, "steps/s", ("its syncs alone", disk_rate))
    # Subtracting a shorter chain leaves out what opening and closing a journal cost.
    per_step = (syncs(settings, 2 * size) - syncs(settings, size)) / size
    yield Row("Syncs in that chain", per_step, "a step", ("the limit", 1), 1)


def fan_out(settings: Settings) -> Iterator[Row]:
    size = settings.size(10_000)
    runs = [holdpoint(settings, workflows.fan_out(size)) for _ in settings.runs(5)]
    assert len(json.loads(runs[0].stdout)["result"]) == size
    time = memory = None
    if settings.peers:
        theirs = [workload(settings.peers, "LangGraph", "fanout", size) for _ in settings.runs(3)]
        time = ("LangGraph", 1000 * median(float(run.stdout) for run in theirs))
        memory = ("LangGraph", median(run.mib for run in theirs))
    yield Row(f"{size:,}-item fan-out", median(run.ms for run in runs), "ms", time, 50)
    yield Row("Memory of that fan-out", median(run.mib for run in runs), "MiB", memory, 4)


def gate(pause: Command, status: int, resume: Command, runs: range) -> tuple[float, float]:
    """Median milliseconds of a process that stops at a gate, and of one that approves and acts."""
    pauses, resumes = [], []
    for _ in runs:
        with scratch() as project:
            project.write("gated.nika", workflows.gated(workflows.chain(1)))
            pauses.append(project.run(*pause, status=status).ms)
            assert not (project.root / "effect").exists()
            resumes.append(project.run(*resume).ms)
            assert (project.root / "effect").exists()
    return median(pauses), median(resumes)


def holdpoint(settings: Settings, tasks: str, under: Command = ()) -> Finished:
    with scratch() as project:
        path = project.write("generated.nika", workflows.workflow(tasks))
        return project.run(*under, settings.binary, "run", path)


def sync_rate(settings: Settings, size: int) -> float:
    """Steps a second for a loop that only appends a chain's journal, with a sync for each step."""
    with scratch() as project:
        path = project.write("generated.nika", workflows.workflow(workflows.chain(size)))
        project.run(settings.binary, "run", path)
        (journal,) = project.root.glob(".nika/traces/*.ndjson")
        pieces = journal.read_bytes().split(b"task_completed")
        with (project.root / "copy").open("ab", buffering=0) as copy:
            start = now()
            for piece in pieces:
                copy.write(piece)
                os.fdatasync(copy)
            return size / (now() - start)


def syncs(settings: Settings, size: int) -> int:
    calls = "trace=fsync,fdatasync,sync_file_range"
    strace = ("strace", "-f", "--seccomp-bpf", "-qq", "-e", calls, "-o", "|cat")
    log = holdpoint(settings, workflows.chain(size), under=strace).stdout
    return log.count("sync(") + log.count("sync_file_range(")


def peer(peers: Path, name: str) -> Command:
    return (peers / "venv/bin/python", HERE / f"peers/{name.lower()}_app.py")


def workload(peers: Path, name: str, shape: str, size: int) -> Finished:
    with scratch() as project:
        return project.run(*peer(peers, name), shape, size)
