"""What a command is told of the rows that its counts were added up from."""

from typing import TYPE_CHECKING

from bayescli.options.common import Checked

if TYPE_CHECKING:
    from bayescli.core._dispersion import Dispersion


class CountRows(Checked):
    """For a command whose model gives all rows one rate, and which should know if they differ."""

    dispersion: "Dispersion | None" = None  # set where the counts name columns
