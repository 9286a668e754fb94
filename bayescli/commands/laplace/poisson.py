"""`bayescli laplace poisson`."""

from bayescli.commands.laplace import run as run
