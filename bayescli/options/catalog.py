"""Every command, by subject. Nothing here is imported until it is asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from bayescli.options.base import Options

PROGRAM = "bayescli"
ABOUT = """A Bayesian calculator for the command line.

Examples:
  bayescli posterior beta --successes 5 --trials 6
  bayescli compare proportions A=90/100 B=2/2

Each command has its own --help, and takes --explain to show its working."""

GROUPS = {
    "posterior": "Estimate a proportion, a mean, a rate or shares.",
    "compare": "Compare the arms of an A/B test or an experiment.",
    "plan": "Find how much more data an A/B test needs.",
    "hierarchical": "Estimate many groups at once, with shrinkage.",
    "bayes-factor": "Weigh the evidence for and against a null hypothesis.",
    "laplace": "Fit a logistic, probit or Poisson regression.",
    "decide": "Choose an action or an estimate under a loss.",
    "frequentist": "Get the classical interval, p-value or power.",
}

# Subject, then the module of bayescli.options that declares each of its commands.
SUBJECTS = {
    "Probability": {
        "rule": ["bayes-rule"],
        "probability": ["diagnostic-test", "monty-hall"],
        "classifiers": ["confusion", "roc"],
    },
    "Posteriors": {
        "posterior": [f"posterior {n}" for n in ("beta", "normal", "gamma", "dirichlet", "grid")],
        "distributions": ["credible-interval", "elicit", "sample"],
        "compare": ["compare proportions", "compare rates", "compare means", "plan proportions"],
        "experiments": ["compare metrics", "compare paired", "plan metrics"],
        "benchmarks": ["compare benchmarks"],
        "hierarchical": ["hierarchical beta", "hierarchical normal"],
        "rank": ["rank"],
        "survival": ["survival"],
    },
    "Evidence": {
        "bayes_factor": [
            f"bayes-factor {n}" for n in ("coin", "t-test", "correlation", "contingency", "counts")
        ],
        "anova": ["bayes-factor anova"],
        "selection": ["bic", "select"],
    },
    "Models": {
        "regress": ["regress"],
        "loo": ["loo"],
        "laplace": ["laplace logistic", "laplace probit", "laplace poisson"],
        "classify": ["classify"],
        "cluster": ["cluster"],
        "prediction": ["predict"],
        "model": ["model"],
    },
    "Series": {"series": ["forecast", "impact", "changes"]},
    "Decisions": {
        "decide": ["decide table", "decide rules", "decide estimate"],
        "frequentist": ["frequentist mean", "frequentist proportion", "frequentist power"],
    },
    "Setup": {"setup": ["completions"]},
}
_NAMES_IN_CORE = ("Model", "Sample")


@dataclass(frozen=True)
class Entry:
    """One command. `bayes-factor t-test` is the class BayesFactorTTest and bayes_factor.t_test."""

    name: str
    subject: str
    declared_in: str

    @property
    def class_name(self) -> str:
        """Of the class that declares it."""
        title = self.name.title().replace("-", "").replace(" ", "")
        return f"{title}Command" if title in _NAMES_IN_CORE else title

    @property
    def function_name(self) -> str:
        """In Python."""
        return self.name.replace("-", "_").replace(" ", "_")

    def options(self) -> type[Options]:
        """The class that declares the command's options and help."""
        declared: type[Options] = getattr(
            import_module(f"bayescli.options.{self.declared_in}"), self.class_name
        )
        return declared

    def module(self) -> ModuleType:
        """The module whose `run` does the work."""
        return import_module(f"bayescli.commands.{self.name.replace('-', '_').replace(' ', '.')}")


def _entries() -> Iterator[Entry]:
    for subject, modules in SUBJECTS.items():
        for module, names in modules.items():
            yield from (Entry(name, subject, module) for name in names)


COMMANDS = {entry.name: entry for entry in _entries()}
_BY_CLASS = {entry.class_name: name for name, entry in COMMANDS.items()}


def name_of(options: Options) -> str:
    """The command that these options are for."""
    return _BY_CLASS[type(options).__name__]


def children(group: str) -> dict[str, str]:
    """The words that may follow a group, or the program's name for '', each with its subject."""
    depth = len(group.split())
    return {
        name.split()[depth]: entry.subject
        for name, entry in COMMANDS.items()
        if name.split()[:depth] == group.split() and name != group
    }
