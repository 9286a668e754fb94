"""The docs and completions describe the program as it is. `make docs` brings them up to date."""

import doctest
import re
import shutil
import subprocess

import pytest

from bayescli.options.catalog import COMMANDS
from scripts import sync_docs

ROOT = sync_docs.ROOT
_NUMBER = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]\d+)?")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def _name(path):
    return str(path.relative_to(ROOT))


def _portable(text):
    """The last digits of a float printed in full differ between processors."""
    return re.sub(r"\d+\.\d{10,}", lambda number: f"{float(number[0]):.9g}", text)


def _calls(text):
    return re.split(r"(?m)^\$ ", "".join(sync_docs.BLOCK.findall(_portable(text))))


def _agree_roughly(old, new):
    """For output that moves with the seed: the same words, and most numbers within a tenth."""
    if len({re.sub(r"[\s<>+-]", "", _NUMBER.sub("#", text)) for text in (old, new)}) > 1:
        return False
    numbers = ([float(x.replace(",", "")) for x in _NUMBER.findall(text)] for text in (old, new))
    close = [a == pytest.approx(b, rel=0.1) for a, b in zip(*numbers, strict=True)]
    return sum(close) >= 0.7 * len(close)


def test_only_sampling_error_is_forgiven():
    assert _agree_roughly("x  1.52  2,848  >0.9999", "x 1.497  2,900   0.9998")
    assert not _agree_roughly("x 1.52 2.8", "x 3.1 2.8")
    assert not _agree_roughly("above 1.52", "below 1.52")


@pytest.mark.parametrize("page", sync_docs.pages(), ids=_name)
def test_sample_output_is_real(page):
    text = page.read_text("utf-8")
    for tool in ("jq", "mlr", "make"):
        if re.search(rf"[$|] +{tool} ", text) and not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")
    written, fresh = _calls(text), _calls(sync_docs.with_fresh_output(page))
    if written != fresh:
        reseeded = _calls(sync_docs.with_fresh_output(page, seed=2))
        for old, new, other in zip(written, fresh, reseeded, strict=True):
            if _NUMBER.findall(new) == _NUMBER.findall(other) or not _agree_roughly(old, new):
                assert old == new
    assert not re.search(r"^(Bug:|Traceback|bash: )", text, re.MULTILINE)


@pytest.mark.parametrize(
    ("path", "text"), sync_docs.generated().items(), ids=lambda x: str(x)[-14:]
)
def test_generated_files_are_current(path, text):
    assert path.read_text("utf-8") == text


@pytest.mark.parametrize("page", PAGES, ids=_name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_command_has_a_worked_example():
    pages = "".join(page.read_text("utf-8") for page in (ROOT / "docs" / "commands").glob("*.md"))
    assert [name for name in COMMANDS if f"bayescli {name}" not in pages] == ["completions"]


@pytest.mark.usefixtures("cli")
def test_the_library_page_runs():
    page = ROOT / "docs" / "library.md"
    text = page.read_text("utf-8").replace("```", "")
    outcome = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, {}, "library", None, 0)
    )
    assert (outcome.failed, outcome.attempted > 5) == (0, True)


def _offers(shell, typed):
    """What the real shell offers for a line."""
    folder = ROOT / "completions"
    if shell == "fish":
        script = f"source {folder}/bayescli.fish; complete -C '{typed}'"
    elif shell == "bash":
        script = (
            f"source {folder}/bayescli.bash; read -ra COMP_WORDS <<< '{typed}';"
            "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _bayescli; echo ${COMPREPLY[@]}"
        )
    else:
        # Completion runs only in zsh's line editor, so the line is typed into a pseudo-terminal.
        script = f"""
            zmodload zsh/zpty; zpty inner 'TERM=dumb zsh -f -i'
            zpty -w inner 'fpath=({folder} $fpath); autoload -U compinit; compinit -u -D'
            zpty -w inner 'bayescli() {{ print -r -- "got $* end$((1+1))" }}; print ready$((1+1))'
            zpty -r inner line '*ready2*'
            zpty -w inner $'{typed}\\t'
            zpty -r inner line '*end2*'; print -r -- ${{line##*got}}"""
    done = subprocess.run([shell, "-c", script], capture_output=True, text=True, timeout=60)
    return done.stdout.split()


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize(
    ("typed", "word"),
    [
        ("bayescli mon", "monty-hall"),
        ("bayescli bayes-factor t-", "t-test"),
        ("bayescli posterior beta --trials 6 --succ", "--successes"),
        ("bayescli regress y --prior ri", "ridge"),
        ("bayescli monty-hall --format mar", "markdown"),
        ("bayescli elicit logn", "lognormal"),
    ],
)
def test_completions_in_the_real_shell(shell, typed, word):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    assert word in _offers(shell, typed)
