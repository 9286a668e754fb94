import numpy as np
from pytest import approx
from scipy import stats

TEXTBOOK = "diagnostic-test --prevalence 1% --sensitivity 87.5% --specificity 97.5%"


def chance(odds):
    return odds / (1 + odds)


def test_bayes_rule(show, cli):
    line = "bayes-rule --prior a=0.8,b=0.2 --likelihood 0.1,0.5 --repeat 2"
    shown, after = show(line), [0.008 / 0.058, 0.05 / 0.058]
    assert [list(bars.labels) for bars in shown.figures] == [["a", "b"]] * 2
    assert [bars.values for bars in shown.figures] == [approx([0.8, 0.2]), approx(after)]
    shown.says("Prior", 0.8, 0.2)
    shown.says("Likelihood", 2, 0.01, 0.25)
    shown.says("Evidence", 0.008, 0.05, 0.058)
    shown.says("Posterior", *after)
    shown.says("After the data, b is", 0.2, after[1])
    others = cli.json(f"{line} --robustness")
    for name, odds in {"narrower": 1 / 16, "wider": 1 / 2, "uniform": 1}.items():
        assert others.row("robustness", name)["p_b"] == approx(chance(25 * odds))


def test_only_certainty_reads_as_certainty(show):
    line = "bayes-rule --prior 0.5,0.5 --likelihood"
    assert show(f"{line} 0.9,0.1 --repeat 99").sentence.endswith("to over 99.99%.")
    assert show(f"{line} 0.9,0").sentence.endswith("to 100%.")


def test_monty_hall(show):
    shown = show("monty-hall --doors 7 --opened 2")
    [bars] = shown.figures
    assert dict(zip(bars.labels, bars.values, strict=True)) == approx(
        {"stay": 1 / 7, "switch": 3 / 14}
    )
    shown.says("Likelihood", 2, 1.5)
    shown.says("Posterior", 1, 1.5, 1, 1, 4, 1.5, 1 / 7, 3 / 14)
    shown.says("Switching is better", 3 / 14, 1 / 7)


def test_a_diagnostic_test(show, cli):
    shown, down = show(f"{TEXTBOOK} --results pos,pos,neg"), 0.125 / 0.975
    after = chance(np.array([1, 35, down, 35**2 * down]) / 99)
    assert shown.figures[0].values == approx(after)
    assert shown.figures[0].labels[1:3] == ["after a positive", "after a negative"]
    shown.says("Prior", 0.01, 100, 10, 0, 9900)
    shown.says("Likelihood", 0.875, 87.5, 0.025, 247.5)
    shown.says("Posterior", 87.5, 87.5, 247.5, after[1], 35, down)
    shown.says("Repeats", 100, 9900, 35, 2, down, 1, after[3])
    shown.says("After 2 positives and 1 negative", after[3])
    others = cli.json(f"{TEXTBOOK} --robustness")
    for name, factor in {"rarer": 1 / 3, "commoner": 3}.items():
        assert others.row("robustness", name)["p_disease"] == approx(chance(factor * 35 / 99))


def test_an_uncertain_diagnostic_test(show, cli):
    line = "diagnostic-test --prevalence 1% --tp 44 --fn 7 --fp 1 --tn 45 --results pos,pos"
    shown, result = show(line), cli.json(f"{line} --robustness")
    ratio = stats.beta(45, 8).moment(2) / stats.beta(2, 46).moment(2)
    shown.says("Repeats", 100, 9900, ratio, chance(ratio / 99))
    ends = result["p_disease_lower"], result["p_disease_upper"]
    shown.says("After 2 positives", chance(ratio / 99), *ends)
    assert shown.figures[0].values[1::2] == approx(chance(np.array([45 / 53 * 24, ratio]) / 99))
    assert result.row("robustness", "commoner")["p_disease"] == approx(chance(ratio / 33))


def test_a_confusion_table(show, cli):
    line = "confusion --tp 20 --fp 13 --fn 7 --tn 45"
    shown = show(line)
    [forest] = shown.figures
    right, wrong = np.array([20, 45, 20, 45]), np.array([7, 13, 13, 7])
    lower, upper = stats.beta(right + 1, wrong + 1).interval(0.95)
    assert forest.labels[:4] == ("sensitivity", "specificity", "precision", "npv")
    drawn = np.array([forest.estimates, forest.lower, forest.upper])[:, :4]
    assert drawn == approx(np.array([right / (right + wrong), lower, upper]))
    shown.says("Likelihood", 20, 27, 45, 58)
    shown.says("Posterior", 21, 8, 0.95, lower[0], upper[0], 46, 14, 0.95, lower[1], upper[1])
    shown.says("Precision", 20 / 33)
    shown.says("The classifier", 20 / 27, 45 / 58, 20 / 33)
    narrower = cli.json(f"{line} --robustness").row("robustness", "narrower")
    assert narrower["specificity_lower"] == approx(stats.beta.ppf(0.025, 49, 17))


def test_a_confusion_table_without_errors_does_not_promise_perfect_calls(show, cli):
    line = "confusion --tp 50 --fp 0 --fn 0 --tn 50 --prevalence 0.001"
    shown, result = show(line), cli.json(line)
    shown.says("The classifier", 1, 1, 0.001, 51 / 1050)
    shown.says("Precision", 0.001, 1, 1, 1, 51 / 1050)
    assert (result["precision"], result["p_call_right"]) == approx((1, 51 / 1050))
    assert "0 false positives" in result["notes"][0]
    assert not cli.json("confusion --tp 44 --fp 13 --fn 7 --tn 45 --prevalence 5%")["notes"]
    rows = cli.json(line.replace("--tp 50", "--each --tp hits"), "hits\n50\n")
    assert rows.column("results", "p_call_right") == approx([51 / 1050])


def test_a_roc_curve(show, cli):
    line = "roc --truth status --positive abnormal --score rating --weight patients"
    line += " --cost-fn 2 examples/ratings.csv"
    shown, result = show(line), cli.json(line)
    ill, well = np.array([0, 33, 11, 2, 2, 3]), np.array([0, 2, 11, 6, 6, 33])
    sensitivity, fpr = ill.cumsum() / 51, well.cumsum() / 58
    curve, point = shown.figures[0].series[0], shown.series("threshold 4")
    assert (curve.x, curve.y) == (approx(fpr), approx(sensitivity))
    assert (*point.x, *point.y) == approx((13 / 58, 44 / 51))
    shown.says("Curve", 51, 58, 5)
    shown.says("Area", np.trapezoid(sensitivity, fpr))
    shown.says("Prior and posterior", 1, 1, 0.95, result["auc_lower"], result["auc_upper"])
    shown.says("Conclusion", 4, 1, 1, 1, (2 * 7 + 13) / 109)
    shown.says("A random positive scores higher", np.trapezoid(sensitivity, fpr))
