"""Scratch projects, processes and framing, shared by every measurement."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Process = subprocess.Popen[bytes]
HERE = Path(__file__).resolve().parent
NO_TELEMETRY = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "RESTATE_DISABLE_TELEMETRY": "true",
}
PAUSED = 4
now = time.perf_counter


def ms_since(start: float) -> float:
    return (now() - start) * 1000


@dataclass(frozen=True)
class Settings:
    binary: Path
    # Where peers/install.sh put the peers, if they are to be measured.
    peers: Path | None
    quick: bool

    def size(self, full: int) -> int:
        return max(full // 20, 1) if self.quick else full

    def runs(self, full: int) -> range:
        return range(1 if self.quick else full)


@dataclass(frozen=True)
class Finished:
    ms: float
    mib: float
    stdout: str


class Project:
    """A folder to work in, with a home of its own."""

    def __init__(self, base: Path) -> None:
        self.root, self.output = base / "project", base / "output"
        self.env = {"HOME": str(base / "home"), "PATH": os.environ["PATH"]} | NO_TELEMETRY
        self.root.mkdir()
        (base / "home").mkdir()

    def write(self, name: str, text: str) -> Path:
        (self.root / name).write_text(text)
        return self.root / name

    def run(self, *command: object, status: int = 0) -> Finished:
        """Times a whole process."""
        timed = (sys.executable, "-IS", HERE / "timed.py", self.output)
        with self.spawn(*timed, *command) as launcher:
            ended, ms, kib = launcher.communicate()[0].split()
        if int(ended) != status:
            errors = Path(f"{self.output}.err").read_text()[-2000:]
            raise RuntimeError(f"{command} ended with {int(ended)}\n{errors}")
        return Finished(float(ms), int(kib) / 1024, self.output.read_text())

    @contextmanager
    def spawn(self, *command: object, quiet: bool = False) -> Iterator[Process]:
        """Starts a child in a process group of its own, and ends that group on the way out."""
        with subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL if quiet else subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None,
            cwd=self.root,
            env=self.env,
            start_new_session=True,
        ) as child:
            try:
                yield child
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)


@contextmanager
def scratch() -> Iterator[Project]:
    """A throwaway project under the current folder, whose file system is the one measured."""
    with tempfile.TemporaryDirectory(prefix="bench-", dir=Path.cwd()) as base:
        yield Project(Path(base))


def peak_mib(process: Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


class Framed:
    """JSON after a Content-Length header on a child's standard streams, as in DAP and LSP."""

    def __init__(self, child: Process) -> None:
        assert child.stdin and child.stdout
        self.writer, self.reader = child.stdin, child.stdout
        # What Python spent on the last message, once all of it had arrived.
        self.decoding_ms = 0.0

    def write(self, message: Json) -> None:
        body = json.dumps(message).encode()
        self.writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.writer.flush()

    def read(self) -> Json:
        length = 0
        while header := self.reader.readline().strip():
            name, _, value = header.partition(b":")
            if name.lower() == b"content-length":
                length = int(value)
        if not length:
            raise EOFError("the server closed its output")
        content, start = self.reader.read(length), now()
        message: Json = json.loads(content)
        self.decoding_ms = ms_since(start)
        return message
