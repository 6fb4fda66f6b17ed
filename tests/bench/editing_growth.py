"""How each request to the language server grows, up to the largest document that it takes."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from statistics import median

import workflows
from common import Json, Settings, ms_since, now, peak_mib, scratch
from editing import Editor
from rows import figure

LIMIT_BYTES = 1 << 20
Shape = Callable[[int], str]
SHAPES: dict[str, Shape] = {
    "Chain": workflows.chain,
    "Wide fan": workflows.wide,
    "Diamonds": workflows.diamonds,
}
HEADER = ("Work", *SHAPES)


def measure(settings: Settings) -> Iterator[tuple[str, ...]]:
    """Each cell is the figure at the limit, and its growth from a tenth of that size."""
    limit = settings.size(LIMIT_BYTES)
    columns = [
        [session(settings, filling(shape, size)) for size in (limit // 10, limit)]
        for shape in SHAPES.values()
    ]
    for work in columns[0][0]:
        unit = "MiB" if work == "memory" else "ms"
        cells = (
            f"{figure(big[work], unit)}, {big[work] / small[work]:.1f}×" for small, big in columns
        )
        yield (work, *cells)


def filling(shape: Shape, size: int) -> str:
    """A workflow of nearly `size` bytes, with room left to type."""
    tasks = 100
    for _ in range(4):
        tasks = int(tasks * 0.995 * size / len(workflows.workflow(shape(tasks))))
    return workflows.workflow(shape(tasks))


def session(settings: Settings, text: str) -> dict[str, float]:
    """The workflow has run, so that hints and hovers have something to show."""
    samples: defaultdict[str, list[float]] = defaultdict(list)
    with scratch() as project:
        path = project.write("generated.nika", text)
        project.run(settings.binary, "run", path)
        with project.spawn(settings.binary, "lsp") as process:
            editor = Editor(process, {}, path)
            editor.initialize(project.root)
            for _ in settings.runs(7):
                for work, ms in (*edits(editor, text), *requests(editor, text)):
                    samples[work].append(ms)
            samples["memory"].append(peak_mib(process))
    return {work: median(values) for work, values in samples.items()}


def edits(editor: Editor, text: str) -> Iterator[tuple[str, float]]:
    """Opens the document, then types a line in its middle and takes it out again."""
    start = now()
    editor.open(text, any_expected=False)
    yield "open to diagnostics", ms_since(start)
    line = position(text, text.index("    infer:", len(text) // 3))
    below = line | {"line": line["line"] + 1}
    for work, typed in (("edit", "    bogus: 1\n"), ("edit that is not YAML", "    half\n")):
        start = now()
        editor.change(typed, {"start": line, "end": line})
        editor.await_diagnostics(any_expected=True)
        yield f"{work}, to diagnostics", ms_since(start)
        editor.change("", {"start": line, "end": below})
        editor.await_diagnostics(any_expected=False)


def requests(editor: Editor, text: str) -> Iterator[tuple[str, float]]:
    """Asks about the task `last`, which in the wide fan reads all the others."""

    def after(needle: str) -> Json:
        return position(text, text.rindex(needle, 0, text.index("outputs:")) + len(needle))

    task, binding, call = after("${{ tasks."), after("size(with."), after("size(")
    screen = {"start": task | {"line": max(task["line"] - 50, 0)}, "end": call}
    everything = {"start": position(text, 0), "end": position(text, len(text))}
    items = editor.about("prepareCallHierarchy", position=call)
    assert isinstance(items, list)
    stop = {"frameId": 1, "stoppedLocation": {"start": call, "end": call}}
    asked: list[tuple[str, str, Json]] = [
        ("completion", "of tasks", {"position": task}),
        ("completion", "of bindings", {"position": binding}),
        ("signatureHelp", "", {"position": call}),
        ("hover", "", {"position": after("\n  la")}),
        ("definition", "", {"position": task}),
        ("references", "", {"position": task, "context": {"includeDeclaration": True}}),
        ("documentHighlight", "", {"position": task}),
        ("rename", "", {"position": task, "newName": "renamed"}),
        ("selectionRange", "", {"positions": [task]}),
        ("codeAction", "", {"range": screen, "context": {"diagnostics": []}}),
        ("codeLens", "", {}),
        ("documentLink", "", {}),
        ("documentSymbol", "", {}),
        ("foldingRange", "", {}),
        ("inlineValue", "", {"range": screen, "context": stop}),
        ("inlayHint", "of a screen", {"range": screen}),
        ("inlayHint", "of the file", {"range": everything}),
        ("semanticTokens/range", "", {"range": screen}),
        ("semanticTokens/full", "", {}),
        ("callHierarchy/outgoingCalls", "", {"item": items[0]}),
        ("workspace/symbol", "", {"query": "last"}),
        ("nika/semanticDocument", "", editor.document),
    ]
    for method, detail, params in asked:
        has_prefix = method.startswith(("callHierarchy/", "workspace/", "nika/"))
        start = now()
        answer = editor.call(method, **params) if has_prefix else editor.about(method, **params)
        yield f"`{method}` {detail}".strip(), ms_since(start) - editor.wire.decoding_ms
        assert answer is not None, method


def position(text: str, offset: int) -> Json:
    line_start = text.rfind("\n", 0, offset) + 1
    return {"line": text.count("\n", 0, offset), "character": offset - line_start}
