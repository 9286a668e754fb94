"""`bayescli rank`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from bayescli.commands.common.beliefs import chance_in_words
from bayescli.commands.common.doubts import Refit, dispersion_doubts, in_formula, serial_doubt
from bayescli.commands.common.other_priors import WIDTHS
from bayescli.commands.common.summaries import asked_about
from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.checks.repeats import serial_within
from bayescli.core.hierarchical import BetaGroups
from bayescli.core.ranking import ranks
from bayescli.core.ranking.proportions import prior_power, sample_proportions
from bayescli.core.ranking.ranks import Strengths
from bayescli.core.ranking.scores import POOLED_DF, Scores
from bayescli.errors import InputError, UsageError
from bayescli.figures import Figure, Forest
from bayescli.inputs.arm_columns import binomial_in, refuse_excess
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Batch, Table
from bayescli.options.rank import Rank
from bayescli.phrases import between, counted, listed, number, percent, quoted
from bayescli.progress import Advance, progress
from bayescli.report import Doubt, PriorCase, Report, Robustness, Rows, bounds_of

_MOST_SHOWN, _LEAST_ESS = 30, 30
_SEGREGATED, _GAMES_TO_TELL = 0.9, 6  # with fewer games each, any schedule is stringy
_ROWS_OF_A_SCALE = 50  # so many small whole numbers are ratings, and show the ends of their scale
_COLUMN_OPTIONS = ("group", "column", "successes", "trials", "item", "winner", "loser", "tie")


@dataclass(frozen=True, kw_only=True)
class _RankingModel:
    """The competitors under one of the three models."""

    quantity: str
    names: list[str]
    counts: Indices
    # Given the number of draws, and a factor on the prior's width.
    sample: Callable[[int, np.random.Generator, float, Advance], Strengths]
    prior: Callable[[float], str]  # on the population, for a width
    likelihood: str
    work: int = 1  # the pairs or cells that a sweep visits
    limits: tuple[float, float] = (-np.inf, np.inf)  # of a proportion, or of a scale like stars
    segregated: bool = False
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    def fit(self, draws: int, seed: int, width: float = 1.0) -> Strengths:
        with progress("Sampling", draws) as advance:
            return self.sample(draws, np.random.default_rng(seed), width, advance)


def _codes(batch: Batch, *columns: str) -> tuple[list[str], list[Indices]]:
    """The names that occur in these columns, and each row's place among them."""
    labels = [batch.labels[column] for column in columns]
    used = (each.values[code] for each in labels for code in np.unique(each.codes))
    names = list(dict.fromkeys(used))
    return names, [each.recode(names) for each in labels]


def _names(batch: Batch, *columns: str) -> tuple[list[str], list[Indices]]:
    names, codes = _codes(batch, *columns)
    if not 2 <= len(names) <= ranks.MOST_COMPETITORS:
        raise InputError(
            f"Column {quoted(columns[0])} has {counted(len(names), 'name')}, but rank takes from 2 "
            f"to {ranks.MOST_COMPETITORS:,}. Name another column, or choose rows with --where."
        )
    return names, codes


def _games(table: Table, columns: Mapping[str, str], options: Rank) -> _RankingModel:
    from bayescli.core.ranking.bradley_terry import PRIOR_SCALE, Games, sample_strengths

    sides, tie = [columns["winner"], columns["loser"]], columns.get("tie")
    binary = {tie: table.positive_label(tie, options.positive)} if tie else {}
    batch = table.read(labels=sides, binary=binary, weighted=True)
    names, (winners, losers) = _names(batch, *sides)
    batch.require(winners != losers, sides[1], "another player than the winner")
    tied = batch.numbers[tie] == 1 if tie else np.zeros(batch.size, bool)
    games = Games(winners, losers, tied, batch.weights)
    notes = [
        f"{listed((quoted(names[i]) for i in np.flatnonzero(record == games.counts)), most=5)} "
        f"never {verb}. The games bound such a strength on one side only, and the population of "
        "players sets the other."
        for record, verb in ((games.wins, "lost"), (games.losses, "won"))
        if np.any(record == games.counts)
    ]
    return _RankingModel(
        quantity="strength",
        names=names,
        counts=games.counts,
        sample=partial(sample_strengths, games),
        prior=lambda width: f"halfnormal({number(width * PRIOR_SCALE)}) on its sd",
        likelihood=f"in each of {counted(batch.count, 'game')}, the log odds of a win against a "
        "loss are the difference in strength (Bradley-Terry)."
        + (" Ties are likeliest between equals, as in Davidson's model." if tie else ""),
        work=games.pairs,
        segregated=games.counts.mean() >= _GAMES_TO_TELL and games.segregation() > _SEGREGATED,
        notes=notes,
    )


def _proportions(
    names: list[str], codes: Indices, successes: Array, trials: Array
) -> _RankingModel:
    totals = floats(np.bincount(codes, trials))
    refuse_excess(totals)
    groups = BetaGroups(np.bincount(codes, successes), totals)

    def prior(width: float) -> str:
        size = f"(a+b)^{prior_power(width):g}" if groups.any_mixed else f"a+b = {1 / width:g}"
        return f"{size} on its beta(a,b)"

    return _RankingModel(
        quantity="proportion",
        names=names,
        counts=totals.astype(np.intp),
        sample=partial(sample_proportions, groups),
        prior=prior,
        likelihood="each competitor's successes are binomial at its true proportion.",
        limits=(0, 1),
    )


def _scores(
    names: list[str], codes: Indices, values: Array, weights: Array, items: Indices | None
) -> _RankingModel:
    scores = Scores(codes, values, weights, items)
    is_scale = weights.sum() >= _ROWS_OF_A_SCALE and np.ptp(values) <= 10 and not np.any(values % 1)
    centre = "true mean" if items is None else "true mean plus the item's, which is learnt too"
    return _RankingModel(
        quantity="mean score",
        names=names,
        counts=scores.counts,
        sample=scores.sample,
        prior=lambda width: f"halfcauchy({number(width * scores.sd)}) on its sd",
        likelihood=f"a score is normal about its competitor's {centre}. Each competitor's variance "
        f"is shrunk towards the typical one, which counts as up to {POOLED_DF} rows.",
        work=1 if items is None else int(scores.counts.sum()),
        limits=(values.min(), values.max()) if is_scale else (-np.inf, np.inf),
    )


def _serial_doubts(values: Array, codes: Indices, columns: Mapping[str, str]) -> list[Doubt]:
    if (misfit := serial_within(values, codes)) is None:
        return []
    score, group = in_formula(columns["column"]), in_formula(columns["group"])
    refit = Refit.plain(f"{score} ~ (1|{group}) + ar(1|{group})")
    return [serial_doubt(misfit, refit.setting(effect=columns["group"]))]


def _groups(table: Table, columns: Mapping[str, str], options: Rank) -> _RankingModel:
    labels = [columns[key] for key in ("group", "item") if key in columns]
    trials: Array | None = None
    if "column" not in columns:
        counts = columns["successes"], columns["trials"]
        batch = table.read(numbers=counts, labels=labels, weighted=True)
        values, trials = binomial_in(batch, *counts)
    elif table.kind(column := columns["column"]) != "number" or options.positive is not None:
        positive = table.positive_label(column, options.positive)
        batch = table.read(binary={column: positive}, labels=labels, weighted=True)
        values = batch.numbers[column]
    else:
        batch = table.read(numbers=[column], labels=labels, weighted=True)
        values = batch.in_range(column)
    if trials is None and np.isin(values, (0, 1)).all():
        trials = np.ones(batch.size)
    names, [codes] = _names(batch, labels[0])
    items = _codes(batch, columns["item"])[1][0] if "item" in columns else None
    if trials is None:
        model = _scores(names, codes, values, batch.weights, items)
        doubts = _serial_doubts(values, codes, columns) if items is None else []
        return replace(model, doubts=doubts)
    if items is None:
        model = _proportions(names, codes, values * batch.weights, trials * batch.weights)
        response = columns.get("successes") or columns["column"]
        return replace(model, doubts=dispersion_doubts(values, trials, codes, response, *labels))
    if "trials" in columns:
        batch.require(trials > 0, columns["trials"], "above 0 with --item")
    model = _scores(names, codes, values / trials, batch.weights, items)
    return replace(model, quantity="proportion", limits=(0, 1))


def _check_options(options: Rank) -> None:
    if options.winner is not None or options.loser is not None:
        options.forbid(*_COLUMN_OPTIONS[:5], "lower_is_better", when="with --winner and --loser")
        if None in (options.winner, options.loser):
            raise options.missing("winner", "loser", remedy="Name both players' columns.")
        if options.tie is None:
            options.forbid("positive", when="without --tie")
        return
    options.forbid("tie", when="without --winner and --loser")
    if options.group is None:
        raise options.missing("group", remedy="Name what is ranked, or give --winner and --loser.")
    if options.column is not None:
        options.forbid("successes", "trials", when="with --column")
    elif None in (options.successes, options.trials):
        raise options.missing("successes", "trials", remedy="Give both, or --column COL.")
    else:
        options.forbid("positive", when="without --column")


def _ranking(model: _RankingModel, fit: Strengths, options: Rank) -> dict[str, Any]:
    """The columns of the table `ranks`, best first."""
    sign, rng = -1 if options.lower_is_better else 1, np.random.default_rng(options.seed)
    mean = fit.draws.mean(axis=0)
    order = np.argsort(-sign * mean, kind="stable")
    values = np.array([mean, *ranks.value_intervals(fit.draws, options.level, options.interval)])
    places = ranks.rank_intervals(sign * fit.draws, options.level, rng)
    keys = ("n", "mean", "lower", "upper", "rank_lower", "rank_upper", "p_best")
    columns = dict(zip(keys, (model.counts, *values.clip(*model.limits), *places), strict=True))
    columns |= {"set": fit.sets + 1} if fit.sets.any() else {}
    named = {"name": [model.names[i] for i in order], "rank": np.arange(1, len(order) + 1)}
    return named | {key: column[order] for key, column in columns.items()}


def _conclusion(ranking: Mapping[str, Any], quantity: str, level: float) -> str:
    name, mean, lower, upper, p_best, worst = (
        ranking[key][0] for key in ("name", "mean", "lower", "upper", "p_best", "rank_upper")
    )
    sentence = (
        f"{name} comes first, with a {quantity} of {number(mean)} ({between(lower, upper)}). The "
        f"probability that it is truly the best is {chance_in_words(min(p_best, 0.999))}"
        f"{' or more' if p_best > 0.999 else ''}"
    )
    if worst == 1:
        return f"{sentence}."
    return f"{sentence}, and the {percent(level, 6)} interval of its rank reaches {worst:,}."


def _doubts(model: _RankingModel, fit: Strengths, ess: float, options: Rank) -> list[Doubt]:
    doubts = [*model.doubts]
    _, firsts = np.unique(fit.sets, return_index=True)
    if len(firsts) > 1:
        message = (
            f"No chain of {'games' if options.winner else 'items'} connects the {len(firsts):,} "
            f"sets that hold {listed((quoted(model.names[i]) for i in firsts), most=4)}, so only "
            "the prior ranks one set against another. Compare ranks within a set, which the column "
            "set gives."
        )
        doubts.append(Doubt("prior", message, {"accept": [*options.accept, "prior"]}))
    elif model.segregated:
        message = (
            "Players mostly meet within divisions, or neighbours on a ladder. Few games compare "
            "those with each other, and the prior takes them to be equally strong, so only ranks "
            "among players who do meet can be relied on."
        )
        doubts.append(Doubt("prior", message, {"accept": [*options.accept, "prior"]}))
    if ess < _LEAST_ESS:
        message = f"The draws mix slowly, and are worth only {ess:.0f} independent ones."
        more = min(5 * len(fit.draws), ranks.MOST_CELLS // len(model.names), 10**6)
        doubts.append(Doubt("sampling", message, {"draws": str(more)}))
    return doubts


def _figures(ranking: Mapping[str, Any], quantity: str, level: float) -> list[Figure]:
    top = {key: column[:_MOST_SHOWN] for key, column in ranking.items()}
    which = "Best first" if len(ranking["name"]) <= _MOST_SHOWN else f"The best {_MOST_SHOWN}"
    intervals = f"with {percent(level, 6)} intervals"
    values, places = ("mean", "lower", "upper"), ("rank", "rank_lower", "rank_upper")
    return [
        Forest(f"{which}, {intervals}", quantity, top["name"], *(top[key] for key in values)),
        Forest(f"Ranks, {intervals}", "rank", top["name"], *(top[key] for key in places)),
    ]


def _robustness(model: _RankingModel, given: Strengths, options: Rank) -> Robustness:
    cases, sign = [], -1 if options.lower_is_better else 1
    first = np.argmax(sign * given.draws.mean(axis=0))
    for name, width in {"as given": 1.0, **WIDTHS}.items():
        fit = given if width == 1 else model.fit(len(given.draws), options.seed, width)
        p_best = np.mean(np.argmax(sign * fit.draws, axis=1) == first)
        verdict = "is clearly the best" if p_best > 0.95 else "may or may not be the best"
        values = {"p_best": p_best, "population_sd": fit.population_sd}
        conclusion = f"{model.names[first]} {verdict}"
        cases.append(PriorCase(name, model.prior(width), values, conclusion))
    return Robustness(cases)


def run(options: Rank, sources: Sources) -> Report:
    _check_options(options)
    table = sources.table()
    typed = {key: getattr(options, key) for key in _COLUMN_OPTIONS}
    columns = {
        key: table.column(name, f"--{key}") for key, name in typed.items() if name is not None
    }
    if len(set(columns.values())) < len(columns):
        raise UsageError(f"Two of {listed(f'--{key}' for key in columns)} name the same column.")
    model = (_games if "winner" in columns else _groups)(table, columns, options)
    count = len(model.names)
    draws = options.draws or ranks.default_draws(count, model.work)
    if draws * count > ranks.MOST_CELLS:
        raise UsageError(
            f"--draws is too many for {count:,} names. Give {ranks.MOST_CELLS // count}."
        )
    fit = model.fit(draws, options.seed)
    ranking, ess = _ranking(model, fit, options), fit.ess()
    meaning = _conclusion(ranking, model.quantity, options.level)
    return Report(
        title=f"Ranks of {count:,} by {model.quantity}",
        inputs=columns | asked_about(options),
        values={"best": ranking["name"][0], "population_sd": fit.population_sd},
        labels={"population_sd": "how much the true values differ"},
        tables={"ranks": Rows.of(ranking, _MOST_SHOWN)},
        main_table="ranks",
        meaning=meaning,
        notes=model.notes,
        doubts=_doubts(model, fit, ess, options),
        bounds=bounds_of(model.limits, "ranks."),
        effective_draws=min(ess, draws),
        steps=lambda: [
            f"Likelihood: {model.likelihood}",
            f"Prior: the {count:,} true values come from one population, with the prior "
            f"{model.prior(1.0)}.",
            f"Posterior: that population's sd is about {number(fit.population_sd)}. Each estimate "
            "moves towards its centre, and further the less data it has.",
            f"Ranks: each of {draws:,} joint draws is sorted. p_best is the share in which a name "
            "comes first, and rank is the order of the posterior means.",
            f"Conclusion: {meaning}",
        ],
        figures=lambda: _figures(ranking, model.quantity, options.level),
        robustness=lambda: _robustness(model, fit, options),
    )
