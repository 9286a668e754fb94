"""The failures that are not bugs. Each message gives the cause and the remedy."""


class BayesError(Exception):
    """A failure that the user can act on."""

    exit_code: int


class CheckFailedError(BayesError):
    """A `check` was false, in a call from Python."""

    exit_code = 1


class InputError(BayesError, ValueError):
    """Bad usage or bad input."""

    exit_code = 2


class UsageError(InputError):
    """A fault of the whole call or file, so that `--by` stops instead of skipping one group."""


class NoAnswerError(BayesError, ArithmeticError):
    """The input is valid, but no trustworthy answer exists."""

    exit_code = 3


class WriteError(BayesError):
    """A result could not be written."""

    exit_code = 74
