"""Regenerate what the project derives from the program: sample output, reference, completions.

    python scripts/sync_docs.py            # everything
    python scripts/sync_docs.py PAGE.md    # the sample output of these pages

Each `$ ` line of a ```console block runs in a scratch folder that holds a copy of examples/.
The lines of one page share that folder. The tests fail when any of this is out of date.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from bayescli.cli.completions import FILE_NAMES, script
from bayescli.cli.help import option_rows, summary, usage
from bayescli.options.catalog import COMMANDS
from scripts.type_stub import type_stub

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "docs" / "reference.md"
BLOCK = re.compile(r"(?<=^```console\n).*?(?=^```$)", re.MULTILINE | re.DOTALL)
PROMPT = re.compile(r"^\$ ((?:.*[\\|]\n)*.*)\n", re.MULTILINE)


def pages() -> list[Path]:
    """Every page with sample output."""
    candidates = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    return [page for page in candidates if BLOCK.search(page.read_text("utf-8"))]


def _output(command: str, folder: str, seed: int | None) -> str:
    unset = ("FORCE_COLOR", "TTY_COMPATIBLE", "MAKEFLAGS", "MAKELEVEL", "MFLAGS")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment |= {"COLUMNS": "80", "PYTHONIOENCODING": "utf-8"}
    if seed is not None:
        command = f'bayescli() {{ command bayescli "$@" --seed {seed}; }}; {command}'
    done = subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    return done.stdout + done.stderr


def with_fresh_output(page: Path, seed: int | None = None) -> str:
    """The page, with every command followed by what it prints now, or with another `seed`."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(
            ROOT / "examples", f"{folder}/examples", ignore=shutil.ignore_patterns("out")
        )

        def rerun(block: re.Match[str]) -> str:
            return "".join(
                f"$ {line}\n{_output(line, folder, seed)}" for line in PROMPT.findall(block[0])
            )

        return BLOCK.sub(rerun, page.read_text("utf-8"))


def _option_table(rows: list[tuple[str, str]]) -> str:
    escaped = (
        (term.replace("|", "\\|"), re.sub(r"[|*<\[]", r"\\\g<0>", text)) for term, text in rows
    )
    return "| | |\n|---|---|\n" + "".join(f"| `{term}` | {text} |\n" for term, text in escaped)


def reference() -> str:
    """Every option: those that several commands share once, and then each command's own."""
    rows = {name: option_rows(name) for name in COMMANDS}
    counts = Counter(row for options in rows.values() for row in options)
    general = [row for row, count in counts.items() if count > len(COMMANDS) / 2]
    shared = {row[0].split()[0]: row for row, n in reversed(counts.most_common()) if n > 2}
    shared = {flag: row for flag, row in shared.items() if row not in general and flag[0] == "-"}
    parts = [
        "# Command reference\n\nWritten by `make docs`. Each command's `--help` adds examples.\n",
        "## For all commands\n\nThose on reading are for the ones that take a FILE.\n",
        _option_table(general),
        "## For several commands\n",
        _option_table(sorted(shared.values())),
    ]
    for name, options in rows.items():
        also = ", ".join(f"`{flag}`" for flag, row in shared.items() if row in options)
        own = [row for row in options if row not in general and row not in shared.values()]
        parts.append(f"## `{usage(name)}`\n\n{summary(name)}{also and f' It also takes {also}.'}\n")
        parts += [_option_table(own)] if own else []
    return "\n".join(parts)


def generated() -> dict[Path, str]:
    """The files that are generated whole."""
    scripts = {ROOT / "completions" / name: script(shell) for shell, name in FILE_NAMES.items()}
    return {REFERENCE: reference(), ROOT / "bayescli" / "__init__.pyi": type_stub(), **scripts}


def main() -> None:
    named = [Path(argument) for argument in sys.argv[1:]]
    files = {} if named else generated()
    for path, text in (
        files | {page: with_fresh_output(page) for page in named or pages()}
    ).items():
        path.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
