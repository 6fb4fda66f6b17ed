"""How commands grow with their input: several shapes of work, each at two sizes."""

import json
from collections.abc import Callable, Iterator
from statistics import median

import workflows
from common import PAUSED, Finished, Project, Settings, scratch
from rows import figure

HEADER = ("Shape", "Command", "Small", "Large", "Growth", "Memory, large")
Figures = dict[str, list[Finished]]
Shape = Callable[[Project, int], str]


def nested(project: Project, depth: int) -> str:
    tasks = workflows.chain(1)
    for level in range(depth):
        project.write(f"child{level}.nika", workflows.workflow(tasks))
        tasks = workflows.calling(f"child{level}.nika")
    return tasks


SHAPES: list[tuple[str, int, Shape]] = [
    ("tasks in a chain", 400, lambda _, size: workflows.chain(size)),
    ("tasks side by side", 400, lambda _, size: workflows.wide(size)),
    ("tasks in diamonds", 200, lambda _, size: workflows.diamonds(size)),
    ("items", 1000, lambda _, size: workflows.fan_out(size)),
    ("children deep", 1, nested),
    ("KiB in one value", 500, lambda _, size: workflows.big_value(size)),
    ("sandboxed commands", 20, lambda _, size: workflows.commands(size)),
]


def measure(settings: Settings) -> Iterator[tuple[str, ...]]:
    for name, full, shape in SHAPES:
        size = settings.size(full)
        small, large = (life_of_a_run(settings, shape, each) for each in (size, 10 * size))
        yield from compare(name, size, small, large)
    size = settings.size(settings.size(1000))
    with scratch() as project:
        small, large = (with_history(settings, project, more) for more in (size, 9 * size))
    yield from compare("stored runs", size, small, large)


def life_of_a_run(settings: Settings, shape: Shape, size: int) -> Figures:
    """Checks a workflow, runs it to a gate at its end, reads its journal, and resumes it."""
    figures: Figures = {}
    for _ in settings.runs(3):
        with scratch() as project:
            path = project.write("generated.nika", workflows.gated(shape(project, size)))
            commands = {"check": project.run(settings.binary, "check", path)}
            commands["run"] = project.run(settings.binary, "run", path, status=PAUSED)
            commands["gates"] = project.run(settings.binary, "gates", "--json")
            trace = json.loads(commands["gates"].stdout)[0]["trace"]
            for action in ("verify", "show"):
                commands[f"trace {action}"] = project.run(settings.binary, "trace", action, trace)
            resume = ("run", "--resume", trace, "--answer", "approve=yes")
            commands["resume"] = project.run(settings.binary, *resume)
        for command, finished in commands.items():
            figures.setdefault(command, []).append(finished)
    return figures


def with_history(settings: Settings, project: Project, more: int) -> Figures:
    """Stores `more` runs, of which one in a hundred waits at a gate."""
    project.write("done.nika", workflows.workflow(workflows.chain(3)))
    project.write("gated.nika", workflows.gated(workflows.chain(3)))
    for index in range(more):
        name = "done.nika" if index % 100 else "gated.nika"
        with project.spawn(settings.binary, "run", name, quiet=True) as process:
            assert process.wait() in (0, PAUSED)
    figures: Figures = {}
    for _ in settings.runs(3):
        for command, words, status in (
            ("trace ls", "trace ls", 0),
            ("gates", "gates", 0),
            ("run", "run gated.nika", PAUSED),
            ("resume", "run --resume latest --answer approve=yes", 0),
        ):
            finished = project.run(settings.binary, *words.split(), status=status)
            figures.setdefault(command, []).append(finished)
    return figures


def compare(name: str, size: int, small: Figures, large: Figures) -> Iterator[tuple[str, ...]]:
    shape = f"{size:,} and {10 * size:,} {name}"
    for command in small:
        before, after = (median(run.ms for run in side[command]) for side in (small, large))
        memory = figure(median(run.mib for run in large[command]), "MiB")
        times = (figure(before, "ms"), figure(after, "ms"), f"{after / before:.1f}×")
        yield (shape, command, *times, memory)
        shape = ""
