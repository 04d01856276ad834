"""Parse a patsy formula. Labels are only ever data: they never enter the formula."""

import ast
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from glmrasch.errors import RaschError, listed

INTERCEPT = "Intercept"


@contextmanager
def using_patsy(text: str, columns: Collection[str]) -> Iterator[Any]:
    """patsy, imported late, with its errors as ours."""
    import patsy

    try:
        yield patsy
    except RaschError:
        raise
    except (patsy.PatsyError, SyntaxError, ValueError) as error:
        raise RaschError(
            f"Cannot use the formula {text!r}: {getattr(error, 'message', error)}. It can use "
            f"{listed(columns, 20) or 'no columns, since the data have no covariates'}; put a "
            "name with spaces or signs in `backticks`."
        ) from error


class Terms:
    """A parsed right-hand side, and the columns that each factor reads."""

    def __init__(self, text: str, columns: Collection[str]) -> None:
        if not isinstance(text, str):
            raise RaschError(f"A formula is text such as 'a + b', not {type(text).__name__}.")
        self.text, self.columns = text, list(columns)
        code = f"`{text}`" if text in columns and not text.isidentifier() else text
        code = re.sub(r"""("[^"]*"|'[^']*')|`([^`]+)`""", lambda m: m[1] or f"Q({m[2]!r})", code)
        with using_patsy(text, columns) as patsy:
            parsed = patsy.ModelDesc.from_formula(code)
            self.factors = [tuple(f.code for f in term.factors) for term in parsed.rhs_termlist]
            self._reads = {code: self._columns_in(code) for term in self.factors for code in term}
        if parsed.lhs_termlist:
            raise RaschError(f"Give only the right-hand side of the formula {text!r}.")

    def _columns_in(self, code: str) -> set[str]:
        nodes = list(ast.walk(ast.parse(code)))
        calls = [n for n in nodes if isinstance(n, ast.Call) and isinstance(n.func, ast.Name)]
        called = {id(call.func) for call in calls}
        names = {n.id for n in nodes if isinstance(n, ast.Name) and id(n) not in called}
        names |= {
            str(argument.value)
            for call in calls
            for argument in call.args
            if ast.unparse(call.func) == "Q" and isinstance(argument, ast.Constant)
        }
        return names & set(self.columns)

    def reads(self, factors: Collection[str] | None = None) -> list[str]:
        """The columns that `factors` read; by default, all that the formula reads."""
        used = [self._reads[code] for code in (self._reads if factors is None else factors)]
        return [name for name in self.columns if any(name in names for names in used)]

    def reading_only(self, names: Collection[str], term: tuple[str, ...]) -> tuple[str, ...]:
        """The factors of a term that read some of `names`, and nothing else."""
        return tuple(code for code in term if self._reads[code] and self._reads[code] <= set(names))


def term_name(factors: tuple[str, ...]) -> str:
    return ":".join(factors) or INTERCEPT
