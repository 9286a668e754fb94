"""`bayescli laplace probit`."""

from bayescli.commands.laplace import run as run
