"""A file → responses."""

import logging
from os import PathLike
from typing import Any

from glmrasch.data.responses import Responses
from glmrasch.readers.formats.opening import open_sheet
from glmrasch.readers.layout.column import Column
from glmrasch.readers.layout.long import LongFile
from glmrasch.readers.layout.roles import find_roles
from glmrasch.readers.layout.wide import WideFile
from glmrasch.readers.options import Options


def read(path: str | PathLike[str], **options: Any) -> Responses:
    """The responses in a CSV, TSV, Excel, Parquet, SPSS, Stata or Winsteps control file.

    The layout and the role of each column are worked out, and logged at INFO by the logger
    "glmrasch". Where a wrong guess would change the numbers, the file is refused with the place,
    the cause and the option that settles it.

    Columns: `id`, `items`, `covariates`, `strings`, `count`; for one row an answer, `item`,
    `response` and `facets`. Codes: `categories`, `reverse`, `missing`, `correct`, `wrong`, `key`.
    The file: `sheet`, `header`, `skip`, `positions`, `separator`, `encoding`.
    docs/data.md describes each.

    >>> read("data/lsat6.csv", items="I1:I3")
    <Responses: 1,000 persons, 3 items, 3,000 answers; covariates 'I4', 'I5'>
    """
    return open_file(path, Options.of(options)).responses()


def open_file(path: str | PathLike[str], options: Options) -> WideFile | LongFile:
    """A file whose layout has been decided from its first rows."""
    sheet, options = open_sheet(path, options)
    profiles = Column.all_of(sheet, options)
    file = LongFile.find(sheet, options, profiles) or WideFile(
        sheet, find_roles(sheet, options, profiles), options
    )
    logging.getLogger("glmrasch").info("%s", file)
    return file
