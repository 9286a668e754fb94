import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayescli.errors import InputError
from bayescli.inputs.fasta import parse_alignment

ALIGNED = st.integers(1, 12).flatmap(
    lambda size: st.lists(
        st.text("ACGTUacgtu-.Nr", min_size=size, max_size=size), min_size=1, max_size=5
    )
)


@given(ALIGNED, st.integers(1, 15), st.sampled_from(["\n", "\r\n", "\r", " \n\n"]))
def test_counts_do_not_depend_on_the_layout(sequences, width, end):
    lines = ["; a comment"]
    for sequence in sequences:
        lines += [">some name", *textwrap.wrap(sequence, width, break_on_hyphens=False)]
    alignment = parse_alignment(end.join(lines), "a.fa")
    sites = ["".join(site).upper().replace("U", "T") for site in zip(*sequences, strict=True)]
    assert alignment.counts.tolist() == [[site.count(base) for base in "ACGT"] for site in sites]
    assert alignment.sequences == len(sequences)
    assert alignment.ambiguous == sum(site.count("N") + site.count("R") for site in sites)


@given(
    st.lists(st.sampled_from([">a\n", "AC", "\n", ";", "-", " "]) | st.characters()).map("".join)
)
def test_any_text_is_read_or_refused_by_name(text):
    try:
        alignment, message = parse_alignment(text, "a.fa"), ""
    except InputError as error:
        alignment, message = None, str(error)
    if alignment is None:
        assert message.startswith("a.fa")
    else:
        assert alignment.counts.sum(axis=1).max() <= alignment.sequences <= text.count(">")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no sequences"),
        ("\nACGT\n", "line 2: this is not FASTA"),
        (">a\nACGT\n>b\nACG\n", "line 3: the sequence 'b' has a length of 3 sites"),
        (">a\n>b\nA\n", "line 1: the sequence 'a' is empty"),
        (">a\nACGT\n\nMEEP\n", "line 4: 'E' is not a DNA"),
        (">a\nACÅT\n", "line 2: 'Å' is not a DNA"),
    ],
)
def test_refusals_name_the_line(text, message):
    with pytest.raises(InputError, match=message):
        parse_alignment(text, "a.fa")
