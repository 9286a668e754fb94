"""Print the lowest version that pyproject.toml allows of each package that users install."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for extra in re.findall(r"\w+", extras["all"][0])[1:]:
    project["dependencies"] += extras[extra]
for requirement in project["dependencies"]:
    name, lowest = requirement.split(",")[0].split(">=")
    print(f"{name}=={lowest}")
