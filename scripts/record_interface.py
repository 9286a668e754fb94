"""Print what programs may rely on in the bayescli that Python finds, for tests/test_released.py.

    python scripts/record_interface.py > tests/fixtures/interfaces/VERSION.json

Run it once for each release, from the root of that release.
"""

import json
import shlex
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Any

from bayescli import app
from bayescli.cli.help import examples
from bayescli.options.base import flag
from bayescli.options.catalog import COMMANDS

_VISITS = "--successes signups --trials visitors examples/visits.csv"
# Keys and tables that no example in the help shows.
_FURTHER_CALLS = [
    f"posterior beta {_VISITS} --predict 10",
    "posterior gamma --events claims --exposure years examples/claims.csv --predict 2",
    "regress 'price ~ area' examples/houses.csv --by district --effect area",
    f"posterior beta {_VISITS} --below 0.1 --rope 0,0.1",
    f"posterior beta {_VISITS} --by arm",
    f"posterior beta {_VISITS} --each",
    f"compare proportions --group arm {_VISITS} --by day",
    f"bayes-factor coin {_VISITS} --by arm",
    "posterior beta --successes 5 --trials 6 --prior '0.5*beta(20,20)+0.5*beta(30,10)'",
    "posterior gamma --events claims --exposure years examples/claims.csv --by region",
    "posterior normal --column price examples/houses.csv --by district",
    "bayes-factor t-test --column glucose --group ill examples/patients.csv --by smoker",
    f"hierarchical beta {_VISITS} --by arm",
    "regress 'price ~ area' examples/houses.csv --covariance --diagnostics",
    "regress 'price ~ area' examples/houses.csv --by district --diagnostics",
    "regress 'price ~ area' examples/houses.csv --prior lasso",
    "regress 'price ~ area' examples/houses.csv --prior g",
    "laplace logistic 'ill ~ bmi' examples/patients.csv --covariance --diagnostics",
    "laplace poisson 'claims ~ age' examples/claims.csv --exposure years --by region",
    "predict examples/house-prices.json examples/houses.csv --by district",
    "predict examples/illness.json examples/patients.csv --by smoker",
]


def flags(command: str) -> dict[str, list[str]]:
    """Each flag of a command, with how it is typed and the words that it accepts."""
    found = {}
    for name, (spec, _) in COMMANDS[command].options().specs().items():
        traits = [spec.kind, *spec.choices, *(["repeatable"] if spec.repeatable else [])]
        spellings = [name] if spec.kind == "argument" else [flag(name), *spec.short.split()]
        found |= dict.fromkeys(spellings, traits)
    return found


def whole_result(words: list[str]) -> list[str]:
    """A call without the flags that choose a part or a format of its result."""
    words = [word for word in words if word != "--plot"]
    dropped = [i for i, word in enumerate(words) if word in ("--get", "--format", "--table", "-o")]
    return [word for i, word in enumerate(words) if i not in dropped and i - 1 not in dropped]


def shape(line: str) -> dict[str, list[str]] | None:
    """The keys of a call's inputs and flat values, and each table's columns. None if it fails."""
    if app.run([*shlex.split(line), "-q", "-o", "result.json"]):
        return None
    result = json.loads(Path("result.json").read_text("utf-8"))
    del result["notes"], result["summary"]
    inputs = list(result.pop("inputs"))
    tables = {name: list(rows[0]) for name, rows in result.items() if rows and type(rows) is list}
    values = [key for key, value in result.items() if type(value) is not list]
    return {"inputs": inputs, "values": values, **tables}


def _calls() -> dict[str, Any]:
    typed = (line for name in COMMANDS if name != "completions" for line in examples(name))
    lines = [shlex.join(whole_result(shlex.split(t.replace("\\\n", " "))[1:])) for t in typed]
    lines += _FURTHER_CALLS
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree("examples", f"{folder}/examples")
        with chdir(folder):
            shapes = {
                call: shape(call) for line in lines for call in (line, f"{line} --robustness")
            }
    return {call: found for call, found in shapes.items() if found}


def main() -> None:
    parts = {
        "flags": {command: flags(command) for command in COMMANDS},
        "calls": _calls(),
    }
    sections = (
        f'"{part}": {{\n'
        + ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in items.items())
        for part, items in parts.items()
    )
    print("{" + "\n},\n".join(sections) + "\n}}")


if __name__ == "__main__":
    main()
