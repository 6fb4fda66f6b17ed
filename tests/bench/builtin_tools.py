"""How each builtin grows with its input: a whole run that makes one call, at two sizes."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from common import Finished, Json, Project, Settings, scratch
from growth import Figures, compare

ROWS = 5000
TEXT = "${{ with.given }}"
# The file to give the call, if any; the builtin; its arguments. A JSON file is given as its value.
Call = tuple[str | None, str, Json]


def convert(source: str, target: str) -> Call:
    return (f"rows.{source}", "convert", {"input": TEXT, "from": source, "to": target})


def jq(program: str) -> Call:
    return ("rows.json", "jq", {"input": TEXT, "expression": f".rows | {program}"})


def calls(site: str) -> dict[str, Call]:
    def fetch(name: str, mode: str) -> Call:
        return (None, "fetch", {"url": f"{site}/{name}", "mode": mode})

    schema = {"properties": {"rows": {"items": {"required": ["id"]}, "uniqueItems": True}}}
    return {
        "read": (None, "read", {"path": "rows.csv"}),
        "write": ("rows.csv", "write", {"path": "copy.csv", "content": TEXT}),
        "edit": (None, "edit", {"path": "rows.yaml", "find": "name", "replace": "name"}),
        "glob": (None, "glob", {"pattern": "notes/**/*.txt"}),
        "grep": (None, "grep", {"pattern": r"item \d*7 ", "path": "notes"}),
        "hash": ("rows.csv", "hash", {"content": TEXT}),
        **{f"convert from {name}": convert(name, "json") for name in ("csv", "yaml", "toml")},
        **{f"convert to {name}": convert("json", name) for name in ("yaml", "toml")},
        "jq group_by": jq("group_by(.city) | map({city: .[0].city, sum: map(.id) | add})"),
        "jq gsub": jq('map(.name | gsub("\\\\s+"; "-"))'),
        "jq del": jq("map(del(.city))"),
        "validate": ("rows.json", "validate", {"data": TEXT, "schema": schema}),
        "json_diff": ("rows.json", "json_diff", {"before": TEXT, "after": {"rows": []}}),
        "json_merge_patch": ("rows.json", "json_merge_patch", {"target": TEXT, "patch": TEXT}),
        **{f"fetch {mode}": fetch("page.html", mode) for mode in ("markdown", "article", "text")},
        "fetch feed": fetch("feed.xml", "feed"),
    }


def measure(settings: Settings) -> Iterator[tuple[str, ...]]:
    size = settings.size(ROWS)
    small, large = (time_calls(settings, rows) for rows in (size, 10 * size))
    yield from compare("rows", size, small, large)


def time_calls(settings: Settings, rows: int) -> Figures:
    with scratch() as project, serving(project.root) as site:
        write_inputs(project, rows)
        return {
            name: [run(settings, project, call) for _ in settings.runs(3)]
            for name, call in calls(site).items()
        }


def run(settings: Settings, project: Project, call: Call) -> Finished:
    file, tool, args = call
    tasks: Json = {"call": {"invoke": {"tool": f"nika:{tool}", "args": args}}}
    if file:
        tasks["load"] = {"invoke": {"tool": "nika:read", "args": {"path": file}}}
        tasks["call"]["with"] = {"given": "${{ tasks.load.output }}"}
        if file.endswith(".json"):
            tasks["load"]["extract"] = {"value": "fromjson"}
            tasks["call"]["with"] = {"given": "${{ tasks.load.value }}"}
    files: Json = {"fs": {"read": ["./**"], "write": ["copy.csv", "rows.yaml"]}}
    reach = {"net": {"http": ["127.0.0.1"]}} if tool == "fetch" else files
    workflow = {"nika": "call", "permits": {"tools": ["nika:*"], **reach}, "tasks": tasks}
    return project.run(settings.binary, "run", project.write("call.nika", json.dumps(workflow)))


def write_inputs(project: Project, count: int) -> None:
    """The same table in every format, and a small file for every tenth row."""
    rows = [{"id": n, "name": f"item {n} à la carte", "city": f"c{n % 97}"} for n in range(count)]

    def each(form: str) -> str:
        return "".join(form.format(**row) for row in rows)

    project.write("rows.json", json.dumps({"rows": rows}))
    project.write("rows.csv", "id,name,city\n" + each("{id},{name},{city}\n"))
    project.write("rows.yaml", each("- id: {id}\n  name: {name}\n  city: {city}\n"))
    project.write("rows.toml", each('[[rows]]\nid = {id}\nname = "{name}"\ncity = "{city}"\n'))
    paragraphs = each('<p>{name}, from <a href="/{city}">{city}</a></p>\n')
    project.write("page.html", f"<meta charset=utf-8><title>Rows</title><div>{paragraphs}</div>")
    items = each("<item><title>{name}</title><guid>{id}</guid></item>\n")
    project.write("feed.xml", f'<rss version="2.0"><channel>{items}</channel></rss>')
    for row in rows[::10]:
        (project.root / f"notes/{row['city']}").mkdir(parents=True, exist_ok=True)
        project.write(f"notes/{row['city']}/{row['id']}.txt", f"{row['name']}\n" * 10)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    handler = partial(QuietHandler, directory=str(folder))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
