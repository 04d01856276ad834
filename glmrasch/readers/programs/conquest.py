"""ConQuest's show files (.shw) and parameter files (.prm)."""

import re
from dataclasses import replace

from glmrasch.errors import RaschError
from glmrasch.readers.programs.columns import from_columns
from glmrasch.readers.programs.output import Output
from glmrasch.readers.programs.tables import as_columns

_TERM = re.compile(r"\s*TERM \d+: *(\S+)")
_PARAMETER = re.compile(r"\s*\d+\s+(\S+)\s+/\*\s*(\S+)\s(.*)\*/")
_ROW = re.compile(r"\s*(\d+)\s")
# Fields can touch. A star marks a constrained estimate, whose error may be blank.
_FIELD = r"-?\d+\.(?:\d{3,}|[#$]\w*)|_BIG_"
_ESTIMATE = re.compile(rf"(?:(?<=\s)|(?=-))({_FIELD})\*?\s*({_FIELD})?")


def is_conquest(lines: list[str]) -> bool:
    return any(_TERM.match(line) or _PARAMETER.match(line) for line in lines)


def read_conquest(lines: list[str], where: str) -> Output:
    terms = _show_terms(lines, where) or _parameter_terms(lines)
    name = "item" if "item" in terms else next(iter(terms))
    columns = as_columns(["label", "ESTIMATE", "ERROR"], terms[name])
    others = tuple(term for term in terms if term != name)
    return replace(from_columns(columns, where, "ESTIMATE"), other_terms=others)


def _show_terms(lines: list[str], where: str) -> dict[str, list[list[str]]]:
    terms: dict[str, list[list[str]]] = {}
    rows, start = None, 0
    for number, line in enumerate(lines, 1):
        if term := _TERM.match(line):
            rows = terms[term[1]] = []
        elif rows is None:
            continue
        elif "ESTIMATE" in line and not rows:
            start = max(line.index("ESTIMATE") - 2, 0)  # a label may look like a number
        elif index := _ROW.match(line):
            found = _ESTIMATE.search(line, start) or _ESTIMATE.search(line)
            if found:
                label = line[index.end() : found.start()].strip()
                rows.append([label, found[1], found[2] or ""])
            elif len(terms) == 1:  # a step term has rows with no estimate
                raise RaschError(f"{where}, line {number}: there is no estimate in this row.")
        elif rows and line.strip():
            rows = None
    return terms


def _parameter_terms(lines: list[str]) -> dict[str, list[list[str]]]:
    terms: dict[str, list[list[str]]] = {}
    for found in filter(None, map(_PARAMETER.match, lines)):
        terms.setdefault(found[2], []).append([found[3].strip(), found[1], ""])
    return terms
