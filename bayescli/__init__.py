"""A Bayesian calculator. Each command is a function: `bayescli.regress("y ~ x", data=frame)`.

`__init__.pyi`, which `make docs` writes, has their types.
"""

__version__ = "0.1.0"


def _commands() -> dict[str, str]:
    from bayescli.options.catalog import COMMANDS

    return {e.function_name: name for name, e in COMMANDS.items() if name != "completions"}


def __getattr__(name: str) -> object:
    """Nothing is imported until it is asked for."""
    from importlib import import_module

    if name == "errors":
        return import_module("bayescli.errors")
    if name == "Result":
        return import_module("bayescli.api.calls").Result
    if name == "__all__":
        return ["Result", *_commands()]
    if name.startswith("_") or name not in _commands():
        raise AttributeError(f"module 'bayescli' has no attribute {name!r}")
    function = import_module("bayescli.api.functions").function_of(_commands()[name])
    return globals().setdefault(name, function)


def __dir__() -> list[str]:
    return ["Result", "__version__", "errors", *_commands()]
