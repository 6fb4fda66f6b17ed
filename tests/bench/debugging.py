"""The debug adapter beside debugpy: the first stop, a step, and a step back."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import workflows
from common import Framed, Json, Process, Settings, ms_since, now, scratch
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


class Session:
    def __init__(self, adapter: Process) -> None:
        self.wire = Framed(adapter)
        self.sequence = self.thread = 0
        self.inbox: list[Json] = []

    def send(self, command: str, **arguments: object) -> int:
        self.sequence += 1
        request = {"type": "request", "command": command, "arguments": arguments}
        self.wire.write({"seq": self.sequence} | request)
        return self.sequence

    def take(self, field: str, value: object) -> Json:
        """The body of the first message, kept or new, whose field has this value."""
        found = next((kept for kept in self.inbox if kept.get(field) == value), None)
        while found is None:
            self.inbox.append(message := self.wire.read())
            assert message.get("success", True), message
            assert (message.get("event"), value) != ("exited", "stopped"), "it never stopped"
            found = message if message.get(field) == value else None
        self.inbox.remove(found)
        return found.get("body") or {}

    def call(self, command: str, **arguments: object) -> Json:
        return self.take("request_seq", self.send(command, **arguments))

    def launch(self, arguments: Json, source: Path, line: int) -> None:
        """Runs to a breakpoint."""
        self.call("initialize", adapterID="bench", linesStartAt1=True, pathFormat="path")
        self.send("launch", stopOnEntry=False, **arguments)
        self.take("event", "initialized")
        self.call("setBreakpoints", source={"path": str(source)}, breakpoints=[{"line": line}])
        self.call("configurationDone")
        self.thread = self.take("event", "stopped")["threadId"]

    def step(self, command: str) -> float:
        """Milliseconds to step, and then to ask what an editor asks at each stop."""
        self.inbox.clear()
        start = now()
        self.call(command, threadId=self.thread)
        self.take("event", "stopped")
        self.call("threads")
        frame = self.call("stackTrace", threadId=self.thread)["stackFrames"][0]
        scope = self.call("scopes", frameId=frame["id"])["scopes"][0]
        assert self.call("variables", variablesReference=scope["variablesReference"])["variables"]
        return ms_since(start)
