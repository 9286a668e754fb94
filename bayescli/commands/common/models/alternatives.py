"""A fit's posteriors under the priors that `--robustness` tries."""

from collections.abc import Iterator

from bayescli.commands.common.models.fitted import Fitted
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.errors import NoAnswerError


def alternative_posteriors(fitted: Fitted) -> Iterator[tuple[str, str, RegressionPosterior | None]]:
    """Each case, its prior and its posterior, which is None for the fit as given."""
    for case, prior, posterior in fitted.alternatives():
        try:
            yield case, prior, None if posterior is None else posterior()
        except NoAnswerError:
            # A flat prior has no posterior if columns are collinear or separate the rows.
            if case in ("narrower", "wider"):
                raise
