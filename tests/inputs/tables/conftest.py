from contextlib import ExitStack

import pytest

from bayescli.inputs.tables import ReadSettings, open_table, source


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Save text or bytes as a file and open it. With None, open a file that the test wrote."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def opened(content, name="data.csv", **settings):
            if content is not None:
                data = content.encode() if isinstance(content, str) else content
                (tmp_path / name).write_bytes(data)
            return stack.enter_context(open_table(name, ReadSettings(**settings), []))

        yield opened


@pytest.fixture
def numbers(load):
    """The numbers of one column of a file."""

    def read(content, column="weight", **settings):
        table = load(content, **settings)
        name = table.column(column, "--column")
        return table.read(numbers=[name]).numbers[name].tolist()

    return read


@pytest.fixture(params=["one batch", "tiny batches"])
def any_batch_size(request, monkeypatch):
    if request.param == "tiny batches":
        monkeypatch.setattr(source, "BATCH_CELLS", 2)


@pytest.fixture
def long_file(monkeypatch):
    """Make a hundred rows behave as millions do: many batches, and most rows past the sample."""
    monkeypatch.setattr(source, "BATCH_CELLS", 16)
    monkeypatch.setattr(source, "SAMPLE_ROWS", 25)
