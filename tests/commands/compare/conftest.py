import pytest

from bayescli.options.catalog import COMMANDS


@pytest.fixture
def report_of(cli, monkeypatch):
    """The report behind a command line, for its figures and steps."""

    def run(line, stdin=""):
        module, reports = COMMANDS[" ".join(line.split()[:2])].module(), []
        command = module.run

        def keeping(*arguments):
            reports.append(command(*arguments))
            return reports[-1]

        with monkeypatch.context() as patch:
            patch.setattr(module, "run", keeping)
            cli.json(line, stdin)
        return reports[-1]

    return run
