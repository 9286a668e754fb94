"""`bayescli classify`."""

from dataclasses import dataclass, replace

import numpy as np

from bayescli.core import naive_bayes
from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Beta
from bayescli.errors import InputError
from bayescli.figures import Bars, Figure
from bayescli.inputs.features import FeatureSet, refuse_unsuitable
from bayescli.inputs.formulas import expand, parse_formula
from bayescli.inputs.formulas.rows import defined_values
from bayescli.inputs.saved_models.classifier import SavedClassifier
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Table
from bayescli.options.classify import Classify
from bayescli.phrases import counted, listed, number, percent, quoted
from bayescli.report import PriorCase, Report, Robustness, Rows

_MOST_LEVELS_SHOWN = 15
_LABELS = {
    "accuracy": "by cross-validation",
    "accuracy_lower": "interval from the number of rows",
    "baseline_accuracy": "of always naming the commonest class",
}


@dataclass(frozen=True)
class _Training:
    saved: SavedClassifier
    features: naive_bayes.Features
    truth: Indices
    weights: Array
    seed: int

    def confusion(self, model: naive_bayes.NaiveBayes) -> Indices:
        """Held-out rows by actual class (down) and most probable class (across)."""
        rng = np.random.default_rng(self.seed)
        return naive_bayes.held_out_confusion(model, self.features, self.truth, self.weights, rng)


def _class_prior(options: Classify, classes: list[str], sizes: Array) -> Array:
    if options.class_prior is None:
        return floats(sizes / sizes.sum())
    prior = floats(options.class_prior.in_order_of(tuple(classes), "--class-prior"))
    if abs(prior.sum() - 1) > 1e-6:
        raise InputError(f"--class-prior adds up to {number(prior.sum(), 7)}. Make that 1.")
    return prior


def _train(options: Classify, table: Table) -> _Training:
    model = expand(parse_formula(options.formula), table, dates=False)
    refuse_unsuitable(model, table)
    response = model.response.expression.word
    labelled = [response, *model.columns(True)]
    batch = table.read(numbers=model.columns(False), labels=labelled, weighted=True)
    labels = batch.labels[response]
    present, truth = np.unique(labels.codes, return_inverse=True)
    classes = [labels.values[code] for code in present]
    if len(classes) < 2:
        raise InputError(
            f"Every row has the class {quoted(classes[0])}. Give rows of at least two classes."
        )
    feature_set = FeatureSet.learn(model, batch)
    for variable in feature_set.numeric:
        batch.in_range(variable.expression.columns[0], defined_values(variable.expression, batch))
    features = feature_set.of(batch)
    prior = _class_prior(options, classes, floats(np.bincount(truth, batch.weights)))
    fitted = naive_bayes.fit(features, truth, batch.weights, prior, options.smoothing)
    saved = SavedClassifier(response, classes, feature_set, fitted)
    return _Training(saved, features, truth, batch.weights, options.seed)


def _most_informative(saved: SavedClassifier) -> list[tuple[float, str]]:
    """The levels and words that tell the classes apart most, as (likelihood ratio, label)."""
    found = []
    by_feature = zip(
        saved.features.levels.items(), saved.model.level_log_probabilities, strict=True
    )
    for (variable, levels), logs in by_feature:
        ratios = np.exp(np.ptp(logs, axis=0))
        for code in np.argsort(-ratios.round(9), kind="stable")[:_MOST_LEVELS_SHOWN]:
            level = levels[code] if variable.kind == "text" else f"{variable.name}[{levels[code]}]"
            found.append(
                (float(ratios[code]), f"{level}: {saved.classes[int(logs[:, code].argmax())]}")
            )
    return sorted(found, key=lambda item: -item[0])[:_MOST_LEVELS_SHOWN]


def _figures(saved: SavedClassifier, recall: Array) -> list[Figure]:
    figures: list[Figure] = [
        Bars("Held-out rows classified rightly", "share", saved.classes, recall)
    ]
    if telling := _most_informative(saved):
        ratios, labels = zip(*telling, strict=True)
        figures.append(Bars("Most telling features", "likelihood ratio", labels, ratios))
    return figures


def _steps(saved: SavedClassifier, right: int, n: int) -> list[str]:
    model, features, first = saved.model, saved.features, saved.classes[0]
    shares = (f"{c} {number(p)}" for c, p in zip(saved.classes, model.class_prior, strict=True))
    steps = [f"Prior: the classes have the probabilities {listed(shares, most=8)}."]
    if telling := _most_informative(saved):
        alpha, (ratio, label) = number(model.smoothing), telling[0]
        steps.append(
            f"Likelihood of a level or word: (its count in the class + {alpha}) / (all counts in "
            f"the class + {alpha} x levels). The most telling is {quoted(label)}, "
            f"{number(ratio)} times as probable there as in the class where it is rarest."
        )
    if features.numeric:
        steps.append(
            f"Likelihood of a number: a Student t for each class. In {first}, "
            f"{features.numeric[0].name} has the centre {number(model.centres[0, 0])}, the scale "
            f"{number(model.scales[0, 0])} and {number(model.df[0])} degrees of freedom."
        )
    return [
        *steps,
        "Posterior: the prior times every feature's likelihood, as if they were independent. "
        "Related features are counted twice, so the probabilities are often too sure.",
        f"Check: each row was classified by a fit that left its fold out, and {right} of {n} "
        "were right.",
    ]


def _robustness(training: _Training, accuracy: Beta) -> Robustness:
    model, (lower, upper) = training.saved.model, accuracy.interval(0.95, "hdi")
    alpha, kinds = model.smoothing, len(model.class_prior)
    models = {"as given": model}
    if model.counts:
        models["narrower"] = replace(model, smoothing=alpha * 4)
        models["wider"] = replace(model, smoothing=alpha / 4)
    models["uniform"] = replace(model, class_prior=np.full(kinds, 1 / kinds))
    sizes = np.bincount(training.truth, training.weights)
    models["observed"] = replace(model, class_prior=sizes / sizes.sum())
    cases = []
    for name, other in models.items():
        share = training.confusion(other).trace() / sizes.sum()
        inside = lower <= share <= upper
        conclusion = f"the accuracy {'stays in' if inside else 'leaves'} its interval"
        cases.append(PriorCase(name, _prior_text(other), {"accuracy": share}, conclusion))
    return Robustness(cases)


def _prior_text(model: naive_bayes.NaiveBayes) -> str:
    shares = listed((number(share, 3) for share in model.class_prior), most=4)
    return f"classes {shares}; smoothing {number(model.smoothing)}"


def _notes(saved: SavedClassifier, sizes: Indices) -> list[str]:
    notes = []
    if rare := [
        quoted(label) for label, size in zip(saved.classes, sizes, strict=True) if size < 2
    ]:
        notes.append(f"One row is too few to learn or check a class: {listed(rare, most=5)}.")
    spreads = zip(saved.features.numeric, saved.model.scales.min(axis=0), strict=True)
    if constant := [quoted(variable.name) for variable, varies in spreads if not varies]:
        notes.append(f"Ignored, as the same in every row: {listed(constant, most=5)}.")
    return notes


def run(options: Classify, sources: Sources) -> Report:
    training = _train(options, sources.table())
    saved, confusion = training.saved, training.confusion(training.saved.model)
    sizes, hits, guesses = confusion.sum(axis=1), confusion.diagonal(), confusion.sum(axis=0)
    n, right = int(sizes.sum()), int(hits.sum())
    accuracy = Beta(right + 1, n - right + 1)
    lower, upper = accuracy.interval(options.level, options.interval)
    classes = {"class": saved.classes, "count": sizes, "prior": saved.model.class_prior}
    classes |= {"recall": hits / sizes, "precision": hits / np.where(guesses, guesses, np.nan)}
    guessed = {
        f"as_{label}": column for label, column in zip(saved.classes, confusion.T, strict=True)
    }
    return Report(
        title=f"Naive Bayes classifier for {saved.response}",
        inputs={"formula": options.formula, "prior": _prior_text(saved.model)},
        values={
            "n": n,
            "accuracy": right / n,
            "accuracy_lower": lower,
            "accuracy_upper": upper,
            "baseline_accuracy": sizes.max() / n,
        },
        labels=_LABELS,
        tables={
            "classes": Rows.of(classes),
            "confusion": Rows.of({"actual": saved.classes, **guessed}, 30 * (len(sizes) <= 30)),
        },
        main_table="classes",
        meaning=f"Of {counted(n, 'held-out row')}, it classifies {percent(right / n)} rightly; "
        f"always naming {saved.classes[sizes.argmax()]} would get {percent(sizes.max() / n)}.",
        notes=_notes(saved, sizes),
        steps=lambda: _steps(saved, right, n),
        figures=lambda: _figures(saved, hits / sizes),
        robustness=lambda: _robustness(training, accuracy),
        saved=saved.text,
    )
