"""Time whole processes, and watch their memory. Linux only, as it reads /proc."""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
} | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float  # the peak of private memory, which leaves out mapped files
    output: str


def _watch(pid: int, peaks: list[float], finished: threading.Event) -> None:
    while not finished.wait(0.02):
        with suppress(OSError, IndexError):
            status = Path(f"/proc/{pid}/status").read_text()
            peaks.append(int(status.split("RssAnon:")[1].split()[0]) / 1024)


def run(line: str) -> Run:
    """Run a shell line in the process that is measured."""
    peaks, finished = [0.0], threading.Event()
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(["bash", "-c", f"exec {line}"], stdout=output, env=_ENVIRONMENT)
        threading.Thread(target=_watch, args=(process.pid, peaks, finished)).start()
        code = process.wait()
        seconds = time.perf_counter() - started
        finished.set()
        if code:
            raise SystemExit(f"Exit {code} from: {line}")
        output.seek(0)
        return Run(seconds, max(peaks), output.read(10_000))


def in_turn(lines: list[str], rounds: int) -> list[Run]:
    """Each line's median time and highest memory. Taking turns shares out any drift."""
    runs = zip(*([run(line) for line in lines] for _ in range(rounds)), strict=True)
    return [
        Run(
            statistics.median(r.seconds for r in each),
            max(r.megabytes for r in each),
            each[0].output,
        )
        for each in runs
    ]
