"""The debug adapter beside debugpy: the first stop, a step, and a step back."""

import json
from collections.abc import Iterator
from statistics import median

import debugging_growth
import workflows
from common import Settings, ms_since, now, scratch
from dap_session import Session
from rows import Row

STEPS = 18
PROGRAM = """\
def main():
    name, items, total = "bench", [1, 2, 3], 0
    for index in range(100_000):
        total += index
main()
"""


def measure(settings: Settings) -> Iterator[Row]:
    adapter, tasks = (settings.binary, "dap"), settings.size(2000)
    first_stop, step = holdpoint_session(settings, 20)
    peer_stop = peer_step = None
    if settings.peers:
        debugpy = (settings.peers / "venv/bin/python", "-m", "debugpy.adapter")
        stop, stepped = sessions(debugpy, "program", PROGRAM, 2, settings.runs(5))
        peer_stop, peer_step = ("debugpy", stop), ("debugpy", stepped)
    yield Row("Adapter start to first stop", first_stop, "ms", peer_stop, 50)
    yield Row("Step and inspect, 20 tasks", step, "ms", peer_step, 5)
    large = holdpoint_session(settings, tasks)[1]
    yield Row(f"Step and inspect, {tasks:,} tasks", large, "ms", ("20 tasks", step), 0.8)

    with scratch() as project:
        text = workflows.workflow(workflows.chain(settings.size(500), workflows.for_each(100)))
        path = project.write("long.nika", text)
        *frames, settled = project.run(settings.binary, "run", "--json", path).stdout.splitlines()
        with project.spawn(*adapter) as process:
            session = Session(process)
            line = text.splitlines().index("  last:") + 1
            session.launch(
                {"workflow": str(path), "replay": json.loads(settled)["trace"]}, path, line
            )
            back = median(session.step("stepBack") for _ in range(STEPS))
    work = f"Step back and inspect, {len(frames):,} frames"
    yield Row(work, back, "ms", ("a forward step", step), 1 / 3)
    yield from debugging_growth.measure(settings)


def holdpoint_session(settings: Settings, tasks: int) -> tuple[float, float]:
    text = workflows.workflow(workflows.chain(tasks))
    line = text.splitlines().index("  t0:") + 1
    return sessions((settings.binary, "dap"), "workflow", text, line, settings.runs(15))


def sessions(
    adapter: tuple[object, ...], key: str, text: str, line: int, runs: range
) -> tuple[float, float]:
    """Median milliseconds to a breakpoint on `line` of the file that `key` launches, and a step."""
    stops: list[float] = []
    steps: list[float] = []
    with scratch() as project:
        path = project.write("program.py" if key == "program" else "chain.nika", text)
        for _ in runs:
            start = now()
            with project.spawn(*adapter) as process:
                session = Session(process)
                session.launch({key: str(path), "console": "internalConsole"}, path, line)
                stops.append(ms_since(start))
                steps += [session.step("next") for _ in range(STEPS)]
                session.call("disconnect", terminateDebuggee=True)
    return median(stops), median(steps)
