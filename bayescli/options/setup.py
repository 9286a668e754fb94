"""The command that sets a shell up."""

from bayescli.options.base import Options, argument, one_of

SHELLS = ("bash", "zsh", "fish")


class Completions(Options):
    """Print a tab-completion script for your shell.

        bayescli completions bash

    For bash, save the script and source it from ~/.bashrc. For zsh, save it as _bayescli in a
    folder of $fpath; for fish, as ~/.config/fish/completions/bayescli.fish.
    """

    shell: str = argument("SHELL", "bash, zsh or fish.", one_of(SHELLS), choices=SHELLS)
