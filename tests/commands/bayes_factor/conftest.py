import pytest

from bayescli.outputs import text_plots


@pytest.fixture
def figures(cli, monkeypatch):
    """The figures that a command line hands to the renderer."""
    seen = []
    monkeypatch.setattr(text_plots, "text_plots", lambda drawn, stream: seen.append(drawn) or "")

    def of(line, stdin=""):
        cli.json(f"{line} --plot --figure all", stdin)
        return seen.pop()

    return of
