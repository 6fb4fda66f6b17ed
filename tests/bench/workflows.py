"""Generated workflows. In each, the task `last` settles after all the others."""

import json

HEAD = "nika: generated\nmodel: mock/echo\n"
OUTPUTS = "outputs:\n  result: ${{ tasks.last.output }}\n"
GATE = """\
  approve:
    after: { last: success }
    invoke: { tool: "nika:prompt", args: { message: "Go on?" } }
  act:
    with: { approved: "${{ tasks.approve.output }}" }
    when: ${{ with.approved == true }}
    invoke: { tool: "nika:write", args: { path: "effect", content: "done" } }
"""
GATE_PERMITS = '{ tools: ["nika:prompt", "nika:write"], fs: { write: ["effect"] }, exec: ["true"] }'


def workflow(tasks: str) -> str:
    return f"{HEAD}permits: {{}}\ntasks:\n{tasks}{OUTPUTS}"


def gated(tasks: str) -> str:
    """The tasks, then a gate, then a write to the file `effect`."""
    return f"{HEAD}permits: {GATE_PERMITS}\ntasks:\n{tasks}{GATE}"


def task(name: str, reads: list[str], extra: str = "") -> str:
    """A model call that depends on the outputs it reads. Like a peer's step, its value is small."""
    bindings = "".join(f"      {read}: ${{{{ tasks.{read}.output }}}}\n" for read in reads)
    prompt = f"Refine ${{{{ size(with.{reads[0]}) }}}}" if reads else "Start"
    boundary = f"    with:\n{bindings}" if reads else ""
    return (
        f'  {name}:\n{boundary}{extra}    infer:\n      prompt: "{prompt}"\n      max_tokens: 64\n'
    )


def chain(size: int, extra: str = "") -> str:
    names = [f"t{index}" for index in range(size - 1)] + ["last"]
    return "".join(task(name, names[:index][-1:], extra) for index, name in enumerate(names))


def for_each(items: int) -> str:
    return f"    for_each: {{ items: {json.dumps(list(range(items)))} }}\n"


def fan_out(items: int) -> str:
    return f'  last:\n{for_each(items)}    infer: {{ prompt: "${{{{ item }}}}", max_tokens: 64 }}\n'


def wide(size: int) -> str:
    names = [f"t{index}" for index in range(size - 1)]
    return "".join(task(name, []) for name in names) + task("last", names)


def diamonds(size: int) -> str:
    """Layers of five tasks, in which each task reads the whole layer before."""
    layers = [[f"t{layer}_{index}" for index in range(5)] for layer in range(max(size // 5, 1))]
    pairs = zip([[], *layers], [*layers, ["last"]], strict=True)
    return "".join(task(name, before) for before, layer in pairs for name in layer)


def calling(child: str) -> str:
    return f'  last:\n    invoke: {{ workflow: "./{child}" }}\n'


def big_value(kib: int) -> str:
    """One task makes a text of this size, and another reads it."""
    arguments = f"""{{ input: "0123456789abcdef", expression: ". * {kib * 64}" }}"""
    return f'  big:\n    invoke: {{ tool: "nika:jq", args: {arguments} }}\n{task("last", ["big"])}'


def commands(count: int) -> str:
    return f'  last:\n{for_each(count)}    exec: {{ command: ["true"] }}\n'
