"""These tests recompute the numbers in figures, steps and sentences from their equations."""

import re

import pytest

from bayescli.outputs.delivery import Delivery

_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?%?")


class Shown:
    """What a call would show."""

    def __init__(self, report):
        self.steps, self.figures, self.sentence = report.steps(), report.figures(), report.meaning

    def says(self, start, *expected):
        """Check the numbers in the one step, or the sentence, that starts so: all, and in order."""
        [text] = [line for line in [*self.steps, self.sentence] if line.startswith(start)]
        words = _NUMBER.findall(text[len(start) :])
        found = [float(word[:-1]) / 100 if word.endswith("%") else float(word) for word in words]
        assert found == pytest.approx(list(expected), rel=5e-3), text

    def series(self, label, figure=0):
        [series] = [each for each in self.figures[figure].series if each.label == label]
        return series


@pytest.fixture
def show(cli, monkeypatch):
    reports, deliver = [], Delivery.deliver

    def keep(delivery, report, *rest):
        reports.append(Shown(report))  # now, while its table is open
        return deliver(delivery, report, *rest)

    def run(line, stdin=""):
        cli.json(line, stdin)
        return reports[-1]

    monkeypatch.setattr(Delivery, "deliver", keep)
    return run
