"""`bayescli laplace logistic`."""

from bayescli.commands.laplace import run as run
