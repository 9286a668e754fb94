"""The report on the sites of an alignment."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from bayescli.commands.bayes_factor._shared import (
    in_full,
    shares_in_words,
    under_other_priors,
    width_chart,
)
from bayescli.commands.common.beliefs import named_numbers
from bayescli.core.arrays import Array, Mask
from bayescli.core.evidence.counts import Null, Shares, counts_log_evidence, site_log_bfs
from bayescli.core.evidence.verdict import log_p_null
from bayescli.figures import Chart, Figure, Series
from bayescli.inputs.fasta import BASES, Alignment
from bayescli.options.bayes_factor import BayesFactorCounts
from bayescli.phrases import counted, from_log, percent
from bayescli.report import Cell, Report, Robustness, Rows

_MOST_POINTS = 400
_MOST_CHANGED = 0.05


def _conservation(p_conserved: Array) -> list[Figure]:
    """Site by site, or for a long alignment averaged over windows."""
    window = -(-len(p_conserved) // _MOST_POINTS)
    starts = np.arange(0, len(p_conserved), window)
    sizes = np.diff(starts, append=len(p_conserved))
    heights = np.add.reduceat(p_conserved, starts) / sizes
    # Drawn as steps, since nothing lies between one site and the next.
    edges = np.column_stack([starts, starts + sizes]).ravel() + 0.5
    label = "p_conserved" if window == 1 else f"mean p_conserved of {window:,} sites"
    series = [Series(label, edges, np.repeat(heights, 2))]
    return [Chart("Conservation along the alignment", "site", label, series, y_range=(-0.02, 1.02))]


def _steps(alignment: Alignment, prior: Shares, null: Null, sites: dict[str, Any]) -> list[str]:
    top = int(np.argmax(sites["log_bf10"]))
    counts = alignment.counts[top]
    under_prior, under_null = (from_log(counts_log_evidence(counts, s)) for s in (prior, null))
    return [
        f"Likelihood: at each site the bases of {counted(alignment.sequences, 'sequence')}, "
        f"without gaps, are a multinomial sample. Site {top + 1}, the most conserved, has "
        f"{named_numbers(BASES, counts.tolist())}.",
        f"Null: with {shares_in_words(null)}, those counts have the probability "
        f"{under_null}, with the multinomial coefficient.",
        f"Prior: with {shares_in_words(prior)}, they have the probability {under_prior}.",
        f"Posterior: the ratio is bf10 = {from_log(sites['log_bf10'][top])}, and with the prior "
        f"odds that site is conserved with probability {percent(sites['p_conserved'][top])}.",
        "Conclusion: every site is judged by itself in this way, and counts as conserved if its "
        "probability is above a half.",
    ]


def _robustness(alignment: Alignment, prior: Shares, null: Null, odds: float) -> Robustness:
    def calls(other: Shares) -> Mask:
        return site_log_bfs(alignment.counts, other, null) > -math.log(odds)

    def answer(other: Shares) -> tuple[dict[str, Cell], str]:
        called = calls(other)
        changed = int((called != given).sum())
        amount = "more than" if changed > _MOST_CHANGED * len(called) else "at most"
        values: dict[str, Cell] = {"conserved": int(called.sum()), "changed": changed}
        return values, f"{amount} {percent(_MOST_CHANGED)} of the sites change sides"

    given = calls(prior)
    top = alignment.counts[[np.argmax(site_log_bfs(alignment.counts, prior, null))]]
    chart = width_chart(prior, lambda other: float(site_log_bfs(top, other, null)[0]))
    chart = replace(chart, title=f"{chart.title}, at the most conserved site")
    return under_other_priors(prior, {}, answer, chart)


def alignment_report(
    alignment: Alignment, prior: Shares, null: Null, options: BayesFactorCounts
) -> Report:
    """A Bayes factor for each site."""
    log_bfs, odds = site_log_bfs(alignment.counts, prior, null), options.prior_odds
    p_conserved = np.exp(log_p_null(-log_bfs, 1 / odds))
    length, conserved = len(log_bfs), int((log_bfs > -math.log(odds)).sum())
    sites: dict[str, Any] = {
        "site": np.arange(1, length + 1),
        "log_bf10": log_bfs,
        "p_conserved": p_conserved,
        **dict(zip(BASES, alignment.counts.T, strict=True)),
    }
    ambiguous = f"Left out, as gaps are: {counted(alignment.ambiguous, 'ambiguous base')} like N."
    return Report(
        title="Conserved sites in an alignment",
        inputs={
            "alignment": options.alignment,
            "null": in_full(null),
            "prior": in_full(prior),
            "prior_odds": odds,
        },
        values={"sequences": alignment.sequences, "length": length, "conserved": conserved},
        labels={"conserved": "sites with p_conserved above 0.5"},
        tables={"sites": Rows.of(sites, shown=40)},
        main_table="sites",
        meaning=f"Sites that are more probably conserved than not: {conserved:,} of {length:,}.",
        notes=[ambiguous] if alignment.ambiguous else [],
        steps=lambda: _steps(alignment, prior, null, sites),
        figures=lambda: _conservation(p_conserved),
        robustness=lambda: _robustness(alignment, prior, null, odds),
    )
