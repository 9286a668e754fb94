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
from pathlib import Path

from bayescli.cli.completions import FILE_NAMES, script
from bayescli.cli.help import command_help, group_help, shared_help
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


def _output(command: str, folder: str) -> str:
    unset = ("FORCE_COLOR", "TTY_COMPATIBLE", "MAKEFLAGS", "MAKELEVEL", "MFLAGS")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment |= {"COLUMNS": "80", "PYTHONIOENCODING": "utf-8"}
    done = subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    return done.stdout + done.stderr


def with_fresh_output(page: Path) -> str:
    """The page, with every command followed by what it prints now."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(
            ROOT / "examples", f"{folder}/examples", ignore=shutil.ignore_patterns("out")
        )

        def rerun(block: re.Match[str]) -> str:
            return "".join(
                f"$ {line}\n{_output(line, folder)}" for line in PROMPT.findall(block[0])
            )

        return BLOCK.sub(rerun, page.read_text("utf-8"))


def reference() -> str:
    """The help of every command, with the shared options once."""
    sections = {"bayescli": group_help(""), "Shared options": shared_help()}
    sections |= {name: command_help(name, shared=False) for name in COMMANDS}
    body = "".join(f"\n## {name}\n\n```text\n{text}```\n" for name, text in sections.items())
    return f"# Command reference\n\nGenerated from `--help` by `make docs`.\n{body}"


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
