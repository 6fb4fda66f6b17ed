"""How the debugger grows: each request on a large run, beside the same on a tenth of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from statistics import median

import growth
import workflows
from common import PAUSED, Project, Settings, ms_since, now, peak_mib, scratch
from dap_session import Session
from rows import Row

REPEATS = 9
# Milliseconds, and the adapter's peak memory.
Cost = tuple[float, float]
Work = Callable[[Settings, Project, int], Cost]


def measure(settings: Settings) -> Iterator[Row]:
    # Each with its size, and whether ten times the size is ten times the job.
    cases: list[tuple[str, Work, int, bool]] = [
        ("Replay to first stop, {:,} items", partial(opening, "launch", "replay"), 20_000, True),
        ("Attach to first stop, {:,} items", partial(opening, "attach", "run"), 20_000, True),
        ("Reverse continue, {:,} breakpoints", reverse_past_breakpoints, 4000, True),
        ("Open and page a value, {:,} rows", page_of_a_value, 200_000, False),
        ("Step and inspect, {:,} items", step_in_a_fan_out, 20_000, False),
        ("Step in and inspect, {:,} children deep", step_into_children, 10, False),
    ]
    for name, work, full, is_linear in cases:
        size = max(settings.size(full), 10)
        small, large = (typical(settings, work, each) for each in (size // 10, size))
        if is_linear:
            yield Row(name.format(size), large[0], "ms", ("10 × a tenth", 10 * small[0]), 2 / 3)
            yield Row("Memory in that", large[1], "MiB", ("10 × a tenth", 10 * small[1]), 1)
        else:
            yield Row(name.format(size), large[0], "ms", ("a tenth", small[0]), 1 / 2)


def typical(settings: Settings, work: Work, size: int) -> Cost:
    costs = []
    for _ in settings.runs(3):
        with scratch() as project:
            costs.append(work(settings, project, size))
    return median(ms for ms, _ in costs), median(mib for _, mib in costs)


def opening(request: str, key: str, settings: Settings, project: Project, items: int) -> Cost:
    path = project.write("fan.nika", workflows.gated(workflows.fan_out(items)))
    project.run(settings.binary, "run", path, status=PAUSED)
    start = now()
    with project.spawn(settings.binary, "dap") as adapter:
        session = Session(adapter)
        session.open(request, **{key: "latest"})
        session.start()
        return ms_since(start), peak_mib(adapter)


@contextmanager
def at_entry(settings: Settings, project: Project, tasks: str) -> Iterator[Session]:
    path = project.write("generated.nika", workflows.gated(tasks))
    with project.spawn(settings.binary, "dap") as adapter:
        session = Session(adapter)
        session.open("launch", workflow=str(path), stopOnEntry=True)
        session.start()
        yield session


def reverse_past_breakpoints(settings: Settings, project: Project, tasks: int) -> Cost:
    with at_entry(settings, project, workflows.chain(tasks)) as session:
        session.step("continue")
        never = [{"name": f"t{index}", "condition": "false"} for index in range(tasks - 1)]
        placed = session.call("setFunctionBreakpoints", breakpoints=never)["breakpoints"]
        assert all(each["verified"] for each in placed)
        return session.step("reverseContinue"), peak_mib(session.adapter)


def page_of_a_value(settings: Settings, project: Project, rows: int) -> Cost:
    arguments = f'{{ input: null, expression: "[range({rows}) | {{id: .}}]" }}'
    tasks = f'  rows:\n    invoke: {{ tool: "nika:jq", args: {arguments} }}\n'
    with at_entry(settings, project, tasks + workflows.task("last", ["rows"])) as session:
        session.step("next")

        def look() -> float:
            start = now()
            bindings = next(scope for scope in session.scopes() if scope["name"] == "With")
            assert session.children(session.children(bindings)[0], start=rows - 100, count=100)
            session.call("evaluate", expression="with.rows", context="hover")
            return ms_since(start)

        return median(look() for _ in range(REPEATS)), peak_mib(session.adapter)


def step_in_a_fan_out(settings: Settings, project: Project, items: int) -> Cost:
    with at_entry(settings, project, workflows.fan_out(items)) as session:
        session.step("stepIn")
        return median(session.step("next") for _ in range(REPEATS)), peak_mib(session.adapter)


def step_into_children(settings: Settings, project: Project, depth: int) -> Cost:
    with at_entry(settings, project, growth.nested(project, depth)) as session:
        return median(session.step("stepIn") for _ in range(depth)), peak_mib(session.adapter)
