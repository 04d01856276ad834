"""Size limits on files, each checked before the memory is taken."""

from glmrasch.base.limits import Limit

_SAVE_AS_CSV = "Save the responses as CSV or Parquet, which are read in chunks."

FILE_CELLS = Limit(
    500_000_000,
    "cells to hold in memory",
    "glmrasch.tabulate and `glmrasch fit` count a wide file of any length in chunks.",
)
COLUMNS = Limit(20_000, "columns", "Check that persons are in rows.")
LINE = Limit(4_000_000, "characters in one line", "Check that this is a table of responses.")
TEXT_BYTES = Limit(250_000_000, "bytes in a text file that is read whole", _SAVE_AS_CSV)
PIPED_BYTES = Limit(
    1_000_000_000, "bytes from a pipe", "Save them as a file, which is read in chunks."
)
WORKBOOK_BYTES = Limit(1_000_000_000, "bytes in the unpacked workbook", _SAVE_AS_CSV)
SHEET_CELLS = Limit(
    25_000_000,
    "cells in the used range of a sheet",
    f"Clear any stray cells far from the table. {_SAVE_AS_CSV}",
)
