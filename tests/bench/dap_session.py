"""An editor's side of a debug session."""

from pathlib import Path

from common import Framed, Json, Process, ms_since, now


class Session:
    def __init__(self, adapter: Process) -> None:
        self.adapter, self.wire = adapter, Framed(adapter)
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
        self.open("launch", stopOnEntry=False, **arguments)
        self.call("setBreakpoints", source={"path": str(source)}, breakpoints=[{"line": line}])
        self.start()

    def open(self, request: str, **arguments: object) -> None:
        self.call("initialize", adapterID="bench", linesStartAt1=True, pathFormat="path")
        self.send(request, **arguments)
        self.take("event", "initialized")

    def start(self) -> None:
        """Runs to the first stop."""
        self.call("configurationDone")
        self.thread = self.take("event", "stopped")["threadId"]

    def step(self, command: str) -> float:
        """Milliseconds to step, and then to ask what an editor asks at each stop."""
        self.inbox.clear()
        start = now()
        self.call(command, threadId=self.thread)
        self.take("event", "stopped")
        self.call("threads")
        self.children(self.scopes()[0])
        return ms_since(start)

    def scopes(self) -> list[Json]:
        frame = self.call("stackTrace", threadId=self.thread)["stackFrames"][0]
        return list(self.call("scopes", frameId=frame["id"])["scopes"])

    def children(self, parent: Json, **page: int) -> list[Json]:
        reference = parent["variablesReference"]
        return list(self.call("variables", variablesReference=reference, **page)["variables"])
