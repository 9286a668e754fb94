"""A few chosen models, each with columns of its own."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.selection.averaging import NEGLIGIBLE, SavedAverage, mixture_predictor
from bayescli.core.selection.results import CoefficientMoments, ModelFit, RunningAverage
from bayescli.core.selection.space import ModelPrior
from bayescli.core.selection.subsets import Subsets


@dataclass(frozen=True)
class ListedPosterior:
    """The models' fits and probabilities, and the averaged coefficients in the data's units."""

    fits: Sequence[ModelFit]
    probabilities: Array
    names: list[str]
    inclusion: Array
    moments: CoefficientMoments
    models: Sequence[Subsets]

    def predictor(self, seed: int = 1) -> SavedAverage:
        """Predicts by model averaging, from the working columns of all the models side by side."""
        centres = [fit.predictor.centre for fit in self.fits]
        starts = np.cumsum([0, *map(len, centres)])
        kept = np.flatnonzero(self.probabilities > NEGLIGIBLE).tolist()
        fits = []
        for i in kept:
            fit, share = self.fits[i], self.probabilities[i]
            fit = self.models[i].corrected(fit, share, seed)
            fits.append(replace(fit, columns=fit.columns + starts[i]))
        predictor = mixture_predictor(fits, self.probabilities[kept], np.concatenate(centres))
        return SavedAverage(predictor, len(kept), 1.0)


@np.errstate(over="ignore", invalid="ignore")
def weigh_models(
    models: Sequence[Subsets],
    names: Sequence[Sequence[str]],
    prior: ModelPrior = "uniform",
) -> ListedPosterior:
    """Compare whole models of the same rows. Coefficients with the same name are averaged.

    The beta-binomial prior gives each size of model an equal share, as it does among subsets.
    """
    fits = [model.fit(np.arange(len(model.centre))) for model in models]
    logs = floats([fit.log_evidence for fit in fits])
    if prior == "beta-binomial":
        sizes = Counter(map(len, names))
        logs -= np.log([sizes[len(columns)] for columns in names])
    probabilities = special.softmax(logs)
    places = {name: i for i, name in enumerate(dict.fromkeys(chain(*names)))}
    average, inclusion = RunningAverage(len(places)), np.zeros(len(places))
    for model, fit, its_names, chance in zip(models, fits, names, probabilities, strict=True):
        columns = np.array([places[name] for name in its_names], np.intp)
        inclusion[columns] += chance
        if chance > 0:
            average.add(model.reported(fit.moments), columns, np.log(chance))
    everywhere = [all(name in its_names for its_names in names) for name in places]
    inclusion = np.where(everywhere, 1, np.minimum(inclusion, 1))
    return ListedPosterior(fits, probabilities, list(places), inclusion, average.moments, models)
