"""One DBOS workload on SQLite, in the current folder: dbos_app.py pause|resume|chain [SIZE]."""

import os
import sys
import time
from pathlib import Path

from dbos import DBOS, DBOSConfig, SetWorkflowID

RUN_ID = "run"


@DBOS.step()
def increment(value: int) -> int:
    return value + 1


@DBOS.step()
def act() -> None:
    Path("effect").write_text("done")


@DBOS.workflow()
def gated() -> None:
    increment(0)
    if DBOS.recv("approval", timeout_seconds=120):
        act()


@DBOS.workflow()
def chain(size: int) -> int:
    value = 0
    for _ in range(size):
        value = increment(value)
    return value


def main() -> None:
    config: DBOSConfig = {
        "name": "bench",
        "system_database_url": f"sqlite:///{Path('state.db').resolve()}",
        "log_level": "ERROR",
        "enable_otlp": False,
    }
    DBOS(config=config)
    DBOS.launch()
    match sys.argv[1:]:
        case ["pause"]:
            with SetWorkflowID(RUN_ID):
                DBOS.start_workflow(gated)
            # It has paused once `recv` has recorded its deadline.
            while len(DBOS.list_workflow_steps(RUN_ID)) < 2:
                time.sleep(0.005)
        case ["resume"]:
            DBOS.send(RUN_ID, True, "approval")
            DBOS.retrieve_workflow(RUN_ID).get_result()
        case ["chain", size]:
            start = time.perf_counter()
            assert chain(int(size)) == int(size)
            print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()
    os._exit(0)  # A waiting `recv` holds a thread, on which a normal exit would block.
