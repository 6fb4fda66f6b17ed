"""The language server beside yaml-language-server, on one large workflow."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import workflows
from common import Framed, Json, Process, Settings, ms_since, now, peak_mib, scratch
from rows import Row

PEER = "yaml-language-server"
PEER_DEBOUNCE_MS = 200
CAPABILITIES = {"workspace": {"configuration": True}, "textDocument": {"publishDiagnostics": {}}}
EDITS = 10


def measure(settings: Settings) -> Iterator[Row]:
    tasks = settings.size(2000)
    ours = sessions((settings.binary, "lsp"), {}, tasks, settings.runs(3))
    theirs = {}
    if settings.peers:
        schema = Path(os.environ["NIKA_SPEC_DIR"]).resolve() / "schemas/workflow.schema.json"
        offline = {
            "schemas": {schema.as_uri(): "*.nika.yaml"},
            "schemaStore": {"enable": False},
            "kubernetesCRDStore": {"enable": False},
        }
        server = (settings.peers / "node_modules/.bin" / PEER, "--stdio")
        theirs = sessions(server, {"yaml": offline}, tasks, settings.runs(3))
        theirs["Edit to diagnostics"] -= PEER_DEBOUNCE_MS
    for work, unit, target in (
        ("Edit to diagnostics", "ms", 30),
        ("Completion", "ms", 100),
        ("Hover", "ms", 100),
        ("Language server memory", "MiB", 10),
    ):
        against = (PEER, theirs[work]) if theirs else None
        if theirs and work == "Hover":
            against = (f"{PEER}'s completion", theirs["Completion"])
        yield Row(f"{work}, {tasks:,} tasks", ours[work], unit, against, target)


def sessions(
    server: tuple[object, ...], configuration: Json, tasks: int, runs: range
) -> dict[str, float]:
    """Edits add and remove an unknown key in the last task, so that each changes the verdict."""
    valid = workflows.workflow(workflows.chain(tasks) + "      \n")
    broken = valid.replace("      \n", "      bogus: 1\n")
    blank_line = valid.splitlines().index("      ")
    samples: defaultdict[str, list[float]] = defaultdict(list)
    for _ in runs:
        with scratch() as project, project.spawn(*server) as process:
            editor = Editor(process, configuration, project.root / "generated.nika.yaml")
            editor.initialize(project.root)
            editor.open(broken, any_expected=True)
            for text in [valid, broken] * (EDITS // 2) + [valid]:
                start = now()
                editor.change(text)
                editor.await_diagnostics(any_expected=text is broken)
                samples["Edit to diagnostics"].append(ms_since(start))
            for work, line in (("Completion", blank_line), ("Hover", blank_line - 1)):
                samples[work] += [editor.ask(work.lower(), line) for _ in range(EDITS)]
            samples["Language server memory"].append(peak_mib(process))
    return {work: median(values) for work, values in samples.items()}


class Editor:
    """Has one document open."""

    def __init__(self, server: Process, configuration: Json, document: Path) -> None:
        self.wire = Framed(server)
        self.configuration = configuration
        self.document = {"uri": document.as_uri()}
        self.counter = 0

    def send(self, **message: object) -> None:
        self.wire.write({"jsonrpc": "2.0"} | message)

    def receive(self) -> Json:
        """The next response or notification, answering the server's requests on the way."""
        while "method" in (message := self.wire.read()) and "id" in message:
            result = None
            if message["method"] == "workspace/configuration":
                sections = [item.get("section") for item in message["params"]["items"]]
                result = [self.configuration.get(section, {}) for section in sections]
            self.send(id=message["id"], result=result)
        return message

    def call(self, method: str, **params: object) -> object:
        self.counter += 1
        self.send(id=self.counter, method=method, params=params)
        while (message := self.receive()).get("id") != self.counter:
            pass
        return message["result"]

    def about(self, feature: str, **params: object) -> object:
        return self.call(f"textDocument/{feature}", textDocument=self.document, **params)

    def initialize(self, root: Path) -> None:
        self.call("initialize", processId=None, rootUri=root.as_uri(), capabilities=CAPABILITIES)
        self.send(method="initialized", params={})

    def open(self, text: str, any_expected: bool) -> None:
        document = self.document | {"languageId": "yaml", "version": 0, "text": text}
        self.send(method="textDocument/didOpen", params={"textDocument": document})
        self.await_diagnostics(any_expected)

    def change(self, text: str, place: Json | None = None) -> None:
        """Replaces the range `place`, or else the whole text."""
        self.counter += 1
        document = self.document | {"version": self.counter}
        change = {"text": text} | ({"range": place} if place else {})
        params = {"textDocument": document, "contentChanges": [change]}
        self.send(method="textDocument/didChange", params=params)

    def await_diagnostics(self, any_expected: bool) -> None:
        while True:
            message = self.receive()
            published = message.get("method") == "textDocument/publishDiagnostics"
            if published and bool(message["params"]["diagnostics"]) == any_expected:
                return

    def ask(self, feature: str, line: int) -> float:
        """Milliseconds for an answer at the first key, or the empty place for one, on `line`."""
        position = {"line": line, "character": 6}
        start = now()
        assert self.about(feature, position=position)
        return ms_since(start)
