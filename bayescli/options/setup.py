"""The command that sets a shell up."""

from bayescli.errors import InputError
from bayescli.options.base import Options, argument
from bayescli.phrases import listed, quoted

SHELLS = ("bash", "zsh", "fish")


def _shell(text: str) -> str:
    if text not in SHELLS:
        raise InputError(f"{quoted(text)} is not supported. Use {listed(SHELLS, 'or')}.")
    return text


class Completions(Options):
    """Print a tab-completion script for your shell.

        bayescli completions bash > bayescli.bash

    Source the file from ~/.bashrc. For zsh, save it as _bayescli in a folder of $fpath; for
    fish, as ~/.config/fish/completions/bayescli.fish.
    """

    shell: str = argument("SHELL", "bash, zsh or fish.", _shell, choices=SHELLS)
