"""Summary rows are left out or refused, and rows of data are neither."""

import re
import shlex

import numpy as np
import pytest

from bayescli.errors import UsageError

TOP, DATA = "id,x\na,10\nb,20\nc,30\nd,50\n", [10, 20, 30, 50]
SUSPECT = {
    "another language": f"{TOP}Razem,110\n",
    "a mean in another language": f"{TOP}Średnia,27.5\nOdchylenie,17.08\n",
    "a total that is off": f"{TOP}Total,120\n",
    "a quote in its label": f"{TOP}Total: it's all,200\n",
    "totals of more than is listed": f"{TOP}Total: Account,200\nTotal: Search,70\n",
    "a total and what follows it": f"{TOP}Total,110\nVAT,22\n",
    "a count": f"{TOP}Count,4\n",
    "a median": f"{TOP}Median,25\n",
    "a mean that is not the plain one": f"{TOP}Weighted average,31.2\n",
    "a range": f"{TOP}Range,40\n",
    "what pandas describes": f"{TOP}count,4\nmean,27.5\nmin,10\n25%,17.5\n75%,35\nmax,50\n",
    "a mean first": TOP.replace("x\n", "x\nAverage,27.5\n"),
    "subtotals named in a second column": "g,k,x\nN,a,10\nN,b,20\nN,Delsum,30\nS,c,30\nS,d,50\n"
    "S,Delsum,80\n",
    "extremes": f"{TOP}Min,10\nMax,50\n",
    "a count in another language": f"{TOP}Anzahl,4\n",
    "a mean and an sd": f"{TOP}Mean score,27.5\nStd. dev. (sample),17.08\n",
    "figures after a gap": f"{TOP},\n,31\n,17.1\n",
    "no label": f"{TOP},110\n",
    "no label, and more than is listed": f"{TOP},400\n",
    "no label, and a row that lacks one": TOP.replace("b", "") + "Count,4\n",
    "first": TOP.replace("x\n", "x\n,110\n"),
    "one column": "x\n10\n20\n30\n50\n\n27.5\n",
    "under years": "year,x\n2020,10\n2021,20\n2022,30\n2023,50\nYhteensä,110\n",
    "ROLLUP": "g,id,x\nN,a,10\nN,b,20\nN,,30\nS,c,30\nS,d,50\nS,,80\n,,110\n",
    "subtotals in another language": "g,x\na,10\nb,20\nRazem N,30\nc,30\nd,50\nRazem S,80\n",
    "recurring ones": "g,x\na,10\nb,20\nRazem,30\na,30\nb,50\nRazem,80\n",
    "a subtotal that is off": "g,x\na,10\nb,20\nN Total,30\nc,30\nS Total,30\nd,50\nW Total,51\n",
}
CERTAIN = {
    "total": f"{TOP}Total,110\n",
    "Suma": f"{TOP}Suma,110\n",
    "with statistics": f"{TOP}Total,110\nMean,27.5\nMax,50\n",
    "after statistics": f"{TOP}Mean,27.5\nTotal,110\n",
    "in an empty column": "note,x\n,10\n,20\n,30\n,50\nTotal,110\n",
    "subtotals": "g,x\na,10\nb,20\nN Total,30\nc,30\nd,50\nS Total,80\nGrand Total,110\n",
    "subtotals first": "g,x\nTotal,30\na,10\nb,20\nTotal,80\nc,30\nd,50\n",
}
ORDINARY = {
    "a film": "n,title,x\n1,Up,10\n2,Total Recall,20\n3,Jaws,30\n4,All Is Lost,50\n",
    "a state": "state,x\nAL,10\nCA,20\nSD,30\nTX,50\n",
    "a block beside the table": "id,x,,,\na,10,,Total,110\nb,20,,Mean,27.5\nc,30,,,\nd,50,,,\n",
    "a block nearly as long": "id,x,,k,v\na,10,,Mean,27.5\nb,20,,SD,17\nc,30,,Total,110\nd,50,,,\n",
    "a block as long": "x,,,\n10,,Mean,27.5\n20,,SD,17\n30,,N,4\n50,,Total,110\n",
    "ratings": "rating,x\nGood,10\nAbove average,20\nAverage,30\nBelow average,50\n",
    "regions": "code,x\nSE-A,10\nSE-B,20\nSE-C,30\nSE-D,50\n",
    "recurring statistics": "k,x\nmean,10\nsd,20\nmean,30\nsd,50\n",
    "a gap": "id,x\na,10\nb,20\nc,30\n\nd,50\n",
    "a label that is missing": "id,x\na,10\nb,20\nc,30\n,50\n",
}


def test_the_mean_and_sd_below_each_group_are_suspects(load):
    groups = np.random.default_rng(1).normal(50, 9, (3, 12)).round(1)
    text = "g,k,x\n" + "".join(
        "".join(f"g{g},p{row},{x}\n" for row, x in enumerate(values))
        + f"g{g},Average,{values.mean():.2f}\ng{g},SD,{values.std():.2f}\n"
        for g, values in enumerate(groups)
    )
    with pytest.raises(UsageError, match='add --where "k != Average" --where "k != SD"'):
        load(text)
    assert column(load(None, drop_summaries=True)) == groups.ravel().tolist()


def test_several_measures_that_are_sums_all_stay(load):
    text = "test,x\n" + "".join(
        f"HDL,{5 + i}\nLDL,{9 + i}\nTotal cholesterol,{14 + 2 * i}\n"
        f"Albumin,{40 + i}\nGlobulin,30\nTotal protein,{70 + i}\n"
        for i in range(4)
    )
    assert load(text).read(numbers=["x"], labels=["test"]).size == 24


def column(table):
    return table.read(numbers=["x"]).numbers["x"].tolist()


@pytest.mark.usefixtures("any_batch_size")
@pytest.mark.parametrize("form", SUSPECT)
def test_suspects_are_refused_and_both_readings_work(load, form):
    with pytest.raises(UsageError, match="totals or statistics") as refusal:
        column(load(SUSPECT[form]))
    words = shlex.split(re.search(r"If so, add (.*)\. If every", str(refusal.value))[1])
    remedy = {"where": tuple(words[1::2])} if "--where" in words else {"drop_summaries": True}
    assert column(load(None, **remedy)) == column(load(None, drop_summaries=True)) == DATA
    lines = [line for line in SUSPECT[form].splitlines()[1:] if line.strip(",")]
    assert len(column(load(None, all_rows=True))) == len(lines)


@pytest.mark.usefixtures("any_batch_size")
@pytest.mark.parametrize("form", CERTAIN)
def test_named_totals_that_add_up_are_left_out(load, form):
    table = load(CERTAIN[form])
    assert column(table) == DATA
    assert "--all-rows" in table.notes[0]


@pytest.mark.parametrize("form", ORDINARY)
def test_ordinary_rows_stay(load, form):
    assert column(load(ORDINARY[form])) == DATA


@pytest.mark.usefixtures("long_file")
@pytest.mark.parametrize("grand", ["", "Grand Total,3200,7%\n"])
def test_subtotals_are_left_out_all_the_way_down(load, grand):
    groups = (f"g{n},{n},5%\ng{n},{n + 1},9%\ng{n} Total,{2 * n + 1},7%\n" for n in range(20, 60))
    table = load("g,x,rate\n" + "".join(groups) + grand)
    assert column(table) == [n + step for n in range(20, 60) for step in (0, 1)]


@pytest.mark.usefixtures("long_file")
def test_the_end_of_a_long_file(load):
    values = np.random.default_rng(1).integers(1, 99, 300)
    content = "id,x\n" + "".join(f"{'ab'[x % 2]},{x}\n" for x in values)
    assert column(load(f"{content}Total,{values.sum()}\n" + "A footnote,\n" * 6)) == list(values)
    for below in (f"Razem,{values.sum()}", f"Średnia,{values.mean():.3f}", "\n,51", "Count,300"):
        with pytest.raises(UsageError, match=r"line 30[23].*totals"):
            load(f"{content}{below}\n")


@pytest.mark.parametrize("unit", [1e-100, 1e-13, 1e100])
def test_units_make_no_summaries(load, unit):
    rows = np.random.default_rng(1).normal(size=(30, 3)) * unit
    content = "x,y,z\n" + "".join(",".join(map(repr, row)) + "\n" for row in rows.tolist())
    assert column(load(content)) == rows[:, 0].tolist()


def test_a_row_that_is_only_named_like_a_total_takes_no_others_with_it(load):
    names = [f"Place {letter}" for letter in "abcdefghijklmnop"]
    names[10] = "Somme"
    content = "place,x\n" + "".join(f"{name},{40 + n % 7}\n" for n, name in enumerate(names))
    assert len(column(load(content, drop_summaries=True))) == 15


def test_totals_can_be_asked_for(load):
    content = "year,sex,x\n1,f,2\n1,m,3\n1,Total,5\n2,f,4\n2,m,7\n2,Total,11\n"
    assert column(load(content)) == [2, 3, 4, 7]
    assert column(load(content, where=("sex == Total",))) == [5, 11]
    assert column(load(content, where=("year == 2", "sex == Total"))) == [11]
    with pytest.raises(UsageError, match="leaves no rows"):
        load(content, where=("x > 7",))


def test_a_measure_that_is_a_sum_stays_but_is_not_pooled_unasked(load):
    rows = (f"HDL,{a}\nLDL,{b}\nTotal cholesterol,{a + b}\n" for a, b in [(50, 110), (61, 95)] * 2)
    content = "test,x\n" + "".join(rows)
    groups = {test: column(rows) for test, rows in load(content).groups("test")}
    assert groups["Total cholesterol"] == [160, 156] * 2
    assert load(content).read(numbers=["x"], labels=["test"]).size == 12
    assert column(load(content, where=("test == Total cholesterol",))) == [160, 156] * 2
    with pytest.raises(UsageError, match="--all-rows"):
        column(load(content))


def test_typed_files_keep_every_row(load):
    rows = '[{"k": "a", "x": 1}, {"k": "b", "x": 2}, {"k": "c", "x": 4}, {"k": "Total", "x": 7}]'
    assert column(load(rows, "a.json")) == [1, 2, 4, 7]
