"""Responses → a Winsteps control file with its data inside."""

import re
from typing import Any

import numpy as np

from glmrasch.data.responses import Responses
from glmrasch.data.table import as_responses
from glmrasch.errors import RaschError, listed

# Winsteps has no quoting: these would end a label, or the list of labels.
_BREAKS_A_PERSON = re.compile(r"[\x00-\x1f]")
_BREAKS_AN_ITEM = re.compile(r"[\x00-\x1f;]|^\s*(END\s*(NAMES|LABELS)|$)", re.I)


def winsteps_control(data: Any) -> str:
    """The text of a Winsteps control-and-data file, which `glmrasch.read` reads back.

    It asks for tight convergence, and for the item and person files that `crosscheck` reads.

    >>> wide = pd.DataFrame({"a": [1, 0], "b": [None, 1]}, ["Ann", "Bo"])
    >>> winsteps_control(wide).splitlines()[-6:]
    ['&END', 'a', 'b', 'END NAMES', '1. Ann', '01 Bo']
    """
    data = as_responses(data, "A Winsteps file")
    rows, codes = response_strings(data), _codes(data)
    width = len(codes[0])
    items, persons = ([str(label) for label in labels] for labels in (data.items, data.persons))
    for labels, breaks in ((items, _BREAKS_AN_ITEM), (persons, _BREAKS_A_PERSON)):
        if unsafe := list(filter(breaks.search, labels)):
            raise RaschError(
                f"A Winsteps file cannot hold the label {listed(unsafe)}. Rename it: a label is "
                "one line, and an item's has no semicolon and is neither blank nor END NAMES."
            )
    settings = {
        "TITLE": '"Written by glmrasch"',
        "ITEM1": 1,
        "NI": len(items),
        "XWIDE": width,
        "NAME1": len(items) * width + 2,
        "NAMELEN": max(1, *map(len, persons)),
        "ITLEN": max(map(len, items)),
        "CODES": f'"{"".join(codes)}" ; a full stop is not answered',
        **({"ISGROUPS": "0 ; partial credit"} if len(codes) > 2 else {}),
        "CONVERGE": "L",
        "LCONV": "0.00001",
        "UDECIMALS": 4,
        "IFILE": "winsteps_items.txt",
        "PFILE": "winsteps_persons.txt",
    }
    lines = [
        "&INST",
        *(f"{name} = {value}" for name, value in settings.items()),
        "&END",
        *items,
        "END NAMES",
        *(f"{row} {person}" for row, person in zip(rows, persons, strict=True)),
    ]
    return "\n".join(lines) + "\n"


def _codes(data: Responses) -> list[str]:
    """The scores as text of one width."""
    highest = data.counts.cells.steps.most
    return [str(score).rjust(len(str(highest))) for score in range(highest + 1)]


def response_strings(data: Responses) -> list[str]:
    """Each person's scores as one string, with a full stop for not answered."""
    if data.has_facets:
        raise RaschError("This format has no place for facets. Write the long frame instead.")
    codes, scores = _codes(data), data.to_frame().to_numpy()
    cells = np.array(codes, dtype=bytes)[np.nan_to_num(scores).astype(np.uint8)]
    cells[np.isnan(scores)] = ".".rjust(cells.itemsize)
    rows = np.ascontiguousarray(cells).view(f"S{cells.itemsize * cells.shape[1]}")
    return rows.ravel().astype(str).tolist()
