"""The one place where tables are read. Start with `open_table`, then see `Table`."""

from bayescli.inputs.tables.batch import Batch
from bayescli.inputs.tables.labels import Labels
from bayescli.inputs.tables.opening import open_table
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.table import Table

__all__ = ["Batch", "Labels", "ReadSettings", "Table", "open_table"]
