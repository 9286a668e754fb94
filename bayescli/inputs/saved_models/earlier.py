"""The regressions of versions 1 and 2, with their entries put where today's version has them."""

from typing import Any

from bayescli.inputs.saved_models.fields import entry, wrong


def _of_version_1(data: dict[str, Any]) -> dict[str, Any]:
    """A mixture of fixed columns, whose kind names its family."""
    designs = entry(data, "designs", list, bool)
    if data["kind"] == "poisson" and "exposure" not in data:
        raise wrong("exposure")
    return {
        "family": "gaussian" if data["kind"] == "linear" else data["kind"],
        "size": data["exposure"] if data["kind"] == "poisson" else None,
        "classes": data.get("classes", []),
        "ranges": data.get("ranges"),
        "formulas": [{"design": designs[0], "offsets": [], "groups": [], "calls": []}],
        "mixture": data | {"designs": designs[1:]},
    }


def _of_version_2(data: dict[str, Any]) -> dict[str, Any]:
    """Draws of one linear predictor, with groups and curves."""
    calls = [
        {
            "term": f"gp({entry(curve, 'of', str)})",
            "levels": [],
            "basis": {key: entry(curve, key, object) for key in ("low", "high", "resolution")},
            "effects": curve.get("weights"),
        }
        for curve in entry(data, "curves", list)
    ]
    return data | {"formulas": [data | {"calls": calls}], "constants": data.get("further")}


# For each kind: its version, and what makes it current.
EARLIER = {
    **dict.fromkeys(("linear", "logistic", "probit", "poisson"), (1, _of_version_1)),
    "sampled": (2, _of_version_2),
}
