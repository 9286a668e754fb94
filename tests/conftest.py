"""The `cli` fixture runs a command line in this process, in a scratch folder."""

import io
import json
import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from bayescli import app

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as in the program, and before NumPy loads
ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


@dataclass
class Outcome:
    code: int
    out: str
    err: str


class Result(dict):
    """A JSON result, whose tables can be looked into."""

    def row(self, table, first):
        [match] = [row for row in self[table] if next(iter(row.values())) == first]
        return match

    def column(self, table, name):
        return [row[name] for row in self[table]]


class Cli:
    def __init__(self, monkeypatch):
        self._monkeypatch = monkeypatch

    def __call__(self, line, stdin=""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        streams = [io.TextIOWrapper(io.BytesIO(start), "utf-8") for start in (data, b"", b"")]
        with self._monkeypatch.context() as patch:
            for name, stream in zip(("stdin", "stdout", "stderr"), streams, strict=True):
                patch.setattr(sys, name, stream)
            code = app.run(shlex.split(line) if isinstance(line, str) else line)
        return Outcome(code, *(stream.buffer.getvalue().decode() for stream in streams[1:]))

    def json(self, line, stdin=""):
        """The result of a call that must succeed."""
        outcome = self(f"{line} --format json", stdin)
        assert outcome.code == 0, outcome.err
        return Result(json.loads(outcome.out, parse_constant=_refuse))

    def error(self, line, stdin="", code=2):
        """The one message of a call that must fail and print no result."""
        outcome = self(line, stdin)
        assert (outcome.code, outcome.out) == (code, ""), outcome.err
        assert outcome.err.count("\n") == 1
        return outcome.err


@pytest.fixture
def cli(monkeypatch, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("out"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BAYESCLI_DEBUG", "1")
    monkeypatch.setenv("COLUMNS", "80")
    for forced in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(forced, raising=False)
    return Cli(monkeypatch)
