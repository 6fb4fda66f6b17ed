#!/usr/bin/env python3
"""Times a holdpoint binary through its public interfaces, beside its peers if they are given.

Scratch projects go under the current folder. Needs strace; with --peers, also node, unshare,
iproute2 and NIKA_SPEC_DIR. Exits with 1 if a target is missed.
"""

import argparse
import os
import socket
import sys
from pathlib import Path

import builtin_tools
import debugging
import editing
import editing_growth
import growth
import jobs
import rows
import running
from common import HERE, Settings

PARTS = {
    "debugging": debugging.measure,
    "pause": running.pause_and_resume,
    "chain": running.chain,
    "fan-out": running.fan_out,
    "editing": editing.measure,
    "jobs": jobs.measure,
}
TABLES = {
    "growth": (growth.HEADER, growth.measure),
    "editing-growth": (editing_growth.HEADER, editing_growth.measure),
    "builtins": (growth.HEADER, builtin_tools.measure),
}
# Without this, delayed acknowledgements make each debugpy step about seventy times slower.
QUICK_ACKS = "ip route replace local 127.0.0.1 dev lo table local quickack 1"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a release build of holdpoint")
    parser.add_argument("--peers", type=Path, help="the folder given to peers/install.sh")
    parser.add_argument("--only", action="append", choices=[*PARTS, *TABLES])
    parser.add_argument("--quick", action="store_true", help="small sizes, to try the benchmark")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peers and not args.isolated:
        restart_on_loopback()
    if args.peers and [name for _, name in socket.if_nameindex()] != ["lo"]:
        parser.error("the peers run only where there is no network")
    settings = Settings(args.binary.resolve(), args.peers and args.peers.resolve(), args.quick)
    chosen = args.only or [*PARTS, *TABLES]
    evict(settings.binary)

    results: list[rows.Row] = []
    for name in filter(PARTS.__contains__, chosen):
        print(f"measuring {name}", file=sys.stderr)
        results += PARTS[name](settings)
    if results:
        print(rows.table(rows.HEADER, [row.cells() for row in results]), end="\n\n", flush=True)
    for name in filter(TABLES.__contains__, chosen):
        print(f"measuring {name}", file=sys.stderr)
        header, measure = TABLES[name]
        print(rows.table(header, list(measure(settings))), end="\n\n", flush=True)
    return int(any(row.missed() for row in results) and not args.quick)


def evict(binary: Path) -> None:
    """Has the binary read from disk, as an installed one is.

    A linker leaves its output in the system's cache in blocks of 2 MiB, and a process that touches
    one page of a block counts all of it as its memory.
    """
    with binary.open("rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def restart_on_loopback() -> None:
    """Restate looks for a release as it starts, so it is given no network to look on."""
    wrapper = HERE.parent / "support/loopback_only.sh"
    prepared = ["sh", "-c", f'{QUICK_ACKS} && exec "$@"', "sh"]
    os.execv(wrapper, [str(wrapper), *prepared, sys.executable, *sys.argv, "--isolated"])


if __name__ == "__main__":
    sys.exit(main())
