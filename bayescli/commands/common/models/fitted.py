"""A fitted model, as each engine hands it to the report."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from bayescli.commands.common.doubts import Refit
from bayescli.core._dispersion import Dispersion
from bayescli.core.arrays import Array
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.model import Model
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.core.models.sample import Inputs
from bayescli.errors import NoAnswerError
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.tables import Batch, Table
from bayescli.inputs.tables.batch import joined
from bayescli.report import Cell, Doubt, Rows

Coefficients = Mapping[str, Array]  # the columns of the table `coefficients`
# For each case of --robustness: its prior's short name, and the way to its posterior.
OtherPriors = dict[str, tuple[str, Callable[[], RegressionPosterior]]]


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """A posterior, the rows that it came from, and what its engine has to say about it.

    `corrected` is the posterior itself, where `posterior` is an approximation that proved poor.
    """

    frame: Frame
    table: Table
    n: int
    posterior: RegressionPosterior
    corrected: RegressionPosterior | None = None
    model: Model | None = None  # of a fit that can be sampled again, on other rows
    inputs: dict[str, Any]
    values: dict[str, Cell]
    labels: dict[str, str] = field(default_factory=dict)
    columns: dict[str, Array] = field(default_factory=dict)  # further ones of `coefficients`
    tables: dict[str, Rows] = field(default_factory=dict)
    remark: str = ""  # a sentence on what the coefficients leave out
    notes: list[str] = field(default_factory=list)
    # What only the engine can doubt, such as its prior, with remedies that depart from a call.
    engine_doubts: Callable[[Refit], list[Doubt]] = lambda _: []
    doubts: list[Doubt] = field(default_factory=list)
    is_linear: bool = False  # whether least squares stands for it in the checks
    dispersion: Dispersion | None = None
    steps: Callable[[Coefficients], list[str]]
    other_priors: Callable[[], OtherPriors]
    prior_name: str = ""  # for --robustness, if shorter than the input `prior`

    @property
    def best(self) -> RegressionPosterior:
        """The posterior that conclusions and predictions rest on."""
        return self.corrected or self.posterior

    @property
    def prior_only(self) -> bool:
        """Whether the response was ignored."""
        return self.model is not None and self.model.prior_only

    def all_rows(self) -> Batch:
        """Those that were fitted, in memory."""
        return joined(list(self.frame.read(self.table)))

    def rows(self) -> Iterator[tuple[Inputs, Outcomes, Batch]]:
        """Another pass over the rows that were fitted."""
        return self.frame.batches(self.table)

    def under_other_priors(self) -> Iterator[tuple[str, str, RegressionPosterior | None]]:
        """Each case of --robustness, its prior and its posterior: None for the fit as given."""
        yield "as given", self.prior_name or self.inputs["prior"], None
        for case, (prior, posterior) in self.other_priors().items():
            try:
                yield case, prior, posterior()
            except NoAnswerError:
                # A flat prior has no posterior if columns are collinear or separate the rows.
                if case in ("narrower", "wider"):
                    raise
