"""One LangGraph workload on SQLite, synced: langgraph_app.py pause|resume|chain|fanout [SIZE]."""

import operator
import sqlite3
import sys
import time
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt

THREAD = {"configurable": {"thread_id": "run"}, "recursion_limit": 100_000}
Graph = Any


class Count(TypedDict):
    value: int


class Gathered(TypedDict):
    items: Annotated[list[int], operator.add]


def invoke(builder: Graph, value: object) -> tuple[dict[str, Any], float]:
    """The final state, and the seconds that it took once the graph was compiled."""
    saver = SqliteSaver(sqlite3.connect("state.db", check_same_thread=False))
    saver.setup()
    graph = builder.compile(checkpointer=saver)
    start = time.perf_counter()
    return graph.invoke(value, THREAD, durability="sync"), time.perf_counter() - start


def increment(state: Count) -> Count:
    return {"value": state["value"] + 1}


def gate(state: Count) -> None:
    assert interrupt(state)


def act(state: Count) -> None:
    Path("effect").write_text("done")


def item(state: Count) -> Gathered:
    return {"items": [state["value"]]}


def sequence(nodes: list[Any]) -> Graph:
    named: list[Any] = [(f"s{index}", node) for index, node in enumerate(nodes)]
    return StateGraph(Count).add_sequence(named).add_edge(START, "s0")


def fanout(size: int) -> Graph:
    builder = StateGraph(Gathered).add_node("item", item)
    return builder.add_conditional_edges(
        START, lambda _: [Send("item", {"value": index}) for index in range(size)]
    )


def main() -> None:
    match sys.argv[1:]:
        case ["pause"]:
            invoke(sequence([increment, gate, act]), {"value": 0})
        case ["resume"]:
            invoke(sequence([increment, gate, act]), Command(resume=True))
        case ["chain", size]:
            state, seconds = invoke(sequence([increment] * int(size)), {"value": 0})
            assert state["value"] == int(size)
            print(seconds)
        case ["fanout", size]:
            state, seconds = invoke(fanout(int(size)), {"items": []})
            assert len(state["items"]) == int(size)
            print(seconds)


if __name__ == "__main__":
    main()
