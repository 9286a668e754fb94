"""What only a real process shows: pipes, signals, limits, locales and imports."""

import contextlib
import os
import pty
import shlex
import signal
import subprocess
import sys
import time

import pytest

from bayescli import __version__, app

BAYESCLI = f"{shlex.quote(sys.executable)} -m bayescli"
ENVIRONMENT = {
    k: v for k, v in os.environ.items() if k not in ("PYTHONUNBUFFERED", "BAYESCLI_DEBUG")
}


@pytest.fixture
def shell(tmp_path):
    def run(line):
        script = line.replace("bayescli", BAYESCLI)
        return subprocess.run(
            ["bash", "-o", "pipefail", "-c", script],
            cwd=tmp_path,
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )

    return run


def test_version(shell):
    assert shell("bayescli --version").stdout == f"bayescli {__version__}\n"


def test_a_closed_pipe_is_silent(shell):
    done = shell("bayescli sample beta:2,2 --draws 1e6 | head -1")
    assert (done.returncode, done.stdout, done.stderr) == (141, "value\n", "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("line", ["monty-hall", "monty-hall --format json", "--help"])
def test_a_full_disk(shell, line):
    done = shell(f"bayescli {line} > /dev/full")
    assert (done.returncode, done.stderr.count("\n")) == (74, 1)


def test_a_failed_write_keeps_the_old_file(shell, tmp_path):
    done = shell("echo old > r.json; ulimit -f 0; bayescli monty-hall -o r.json")
    assert done.returncode == 74
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("r.json", "old\n")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_in_mid_write_keeps_the_old_file(tmp_path, number):
    (tmp_path / "r.csv").write_text("old")
    process = subprocess.Popen(
        shlex.split(f"{BAYESCLI} sample beta:2,2 --draws 1e8 -o r.csv"),
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    while process.poll() is None and not any(p.stat().st_size for p in tmp_path.glob(".*")):
        time.sleep(0.01)
    process.send_signal(number)
    assert (process.communicate()[1], process.returncode) == (b"", 128 + number)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("r.csv", "old")]


def test_links_and_streams_are_written_through(shell, tmp_path):
    shell("echo old > real; chmod 600 real; ln -s real link")
    done = shell(
        "bayescli monty-hall --get p_stay -o link;"
        "echo first > log; bayescli monty-hall --get p_stay -o /dev/stdout >> log; cat real log"
    )
    assert done.stdout.split() == [str(1 / 3), "first", str(1 / 3)]
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_parallel_writers_do_not_collide(shell, tmp_path):
    shell("for n in 4 5 8 10; do bayescli monty-hall --doors $n --get p_stay -o p & done; wait")
    assert [path.name for path in tmp_path.iterdir()] == ["p"]
    assert (tmp_path / "p").read_text() in ("0.25\n", "0.2\n", "0.125\n", "0.1\n")


def test_standard_input_is_left_for_the_loop(shell):
    call = "bayescli posterior beta --successes $k --trials 8 --get mean"
    loop = f"seq 2 | while read k; do {call}; done"
    assert shell(loop).stdout.split() == ["0.2", "0.3"]


def test_an_ascii_locale(shell):
    line = "printf 'größe\\nä\\nb\\n' | bayescli posterior dirichlet --column größe"
    done = shell(
        f"export LC_ALL=C PYTHONUTF8=0 PYTHONCOERCECLOCALE=0; {line} --plot && {line} --format csv"
    )
    assert done.returncode == 0, done.stderr
    assert "\\xe4" in done.stdout
    assert "\nä,1," in done.stdout


@pytest.mark.parametrize(
    ("line", "code", "printed"),
    [
        ("monty-hall >&-", 74, ""),
        ("monty-hall --get p_stay >&- 2>&-", 74, ""),
        ("monty-hall --get p_stay -o p <&- >&- 2>&- && cat p", 0, f"{1 / 3}\n"),
        ("monty-hall --get p_stay --plot --explain 2>&-", 0, f"{1 / 3}\n"),
        ("monty-hall --doors 1 2>&-", 2, ""),
        ("posterior normal --column x <&-", 2, ""),
    ],
)
def test_a_closed_stream(shell, line, code, printed):
    done = shell(f"bayescli {line}")
    assert (done.returncode, done.stdout) == (code, printed)


def test_a_width_of_zero_is_no_width(shell):
    line = "bayescli monty-hall --explain --plot"
    assert shell(f"COLUMNS=0 {line}").stdout == shell(f"COLUMNS=80 {line}").stdout != ""


def test_the_warnings_of_libraries_are_only_for_debugging():
    program = (
        "import numpy, bayescli.app as app, bayescli.commands.monty_hall as m; run = m.run;"
        "m.run = lambda *call: (numpy.log(0), run(*call))[1]; app.main()"
    )
    line = [sys.executable, "-c", program, "monty-hall"]
    quiet, loud = (
        subprocess.run(line, env=ENVIRONMENT | more, capture_output=True, text=True).stderr
        for more in ({}, {"BAYESCLI_DEBUG": "1"})
    )
    assert (quiet, "RuntimeWarning" in loud) == ("", True)


@pytest.mark.parametrize(
    "line",
    [
        "posterior normal --column x -o t < t",
        "posterior normal --column x -o /dev/stdin < t",
        "posterior normal t >> t",
        "regress 'x ~ 1' t --save m > m",
    ],
)
def test_a_redirected_file_is_guarded_too(shell, line):
    done = shell(f"printf 'x\\n1\\n2\\n4\\n' > t; bayescli {line}; echo $?; cat t")
    assert done.stdout.split() == ["2", "x", "1", "2", "4"]


def _on_a_terminal(line, stream):
    """Run with one stream on a terminal. Return the exit code and all that was printed."""
    ours, theirs = pty.openpty()
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = ENVIRONMENT | {"TERM": "xterm"}
    process = subprocess.Popen(shlex.split(line), **streams | {stream: theirs}, env=environment)
    os.close(theirs)
    seen = b""
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while piece := terminal.read(4096):
            seen += piece
    seen += b"".join(filter(None, process.communicate()))
    return process.returncode, seen.decode()


def test_a_terminal_is_not_waited_on_for_a_table():
    code, text = _on_a_terminal(f"{BAYESCLI} posterior normal --column x", "stdin")
    assert (code, "terminal" in text) == (2, True)


def test_csv_on_a_terminal_carries_no_control_code():
    line = f"{BAYESCLI} posterior dirichlet --counts '\x1b[2Ja=1,b=2' --format csv"
    assert "\\u001b[2Ja" in _on_a_terminal(line, "stdout")[1]


@pytest.mark.parametrize(
    ("stream", "flag", "shown"),
    [("stderr", "", True), ("stderr", "-q", False), ("stdout", "", False)],
)
def test_progress_is_for_a_terminal_alone(stream, flag, shown):
    program = (
        "import bayescli.outputs.progress_bar as bar, bayescli.app as app;"
        "bar._DELAY_S = -1; app.main()"
    )
    line = f"{shlex.quote(sys.executable)} -c '{program}' monty-hall --simulate 3e5 {flag}"
    assert ("Playing" in _on_a_terminal(line, stream)[1]) == shown


def test_a_bug_does_not_pass_for_bad_input(cli, monkeypatch):
    monkeypatch.delenv("BAYESCLI_DEBUG")
    monkeypatch.setattr("bayescli.commands.monty_hall.run", lambda *_: 1 / 0)
    assert "fault in bayescli" in cli.error("monty-hall", code=app.BUG)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("posterior", "beta, normal"),
        ("t-test", "bayes-factor t-test"),
        ("monty-hal", "monty-hall"),
        ("monty-hall --door 3", "--doors"),
        ("monty-hall --doors", "requires"),
        ("monty-hall --doors 4 --doors 5", "more than once"),
        ("monty-hall extra", "not expected"),
        ("monty-hall --host nobody", "knows or random"),
        ("monty-hall --level 95", "95%"),
        ("monty-hall --robustness", "none"),
        ("monty-hall -o r.xlsx", ".csv"),
        ("monty-hall --plot-file r.gif", ".png"),
        ("monty-hall --plot r.png", "--plot-file"),
        ("posterior beta --successes 3 --trials 9 --plot r.SVG", "--plot-file"),
        ("monty-hall --table other", "no table"),
        ("posterior normal --column price examples/houses.csv -o examples/houses.csv", "in use"),
    ],
)
def test_bad_usage_names_the_remedy(cli, line, words):
    assert words in cli.error(line)


def test_an_output_folder_that_is_not_there(cli):
    assert "nowhere/r.json" in cli.error("monty-hall -o nowhere/r.json", code=74)


def test_a_picture_without_matplotlib_says_how_to_get_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert '".[plot]"' in cli.error("monty-hall --plot-file p.png")
