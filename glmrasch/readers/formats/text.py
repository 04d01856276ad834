"""Bytes → text."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from glmrasch.errors import RaschError
from glmrasch.readers.formats import sizes

# With more candidates, short Windows files are taken for other alphabets.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """Turn the operating system's errors into refusals."""
    try:
        yield
    except OSError as error:
        raise RaschError(f"Cannot read {path}: {error.strerror or error}.") from error


def not_text(path: Path) -> RaschError:
    return RaschError(
        f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252 throughout. Save it as UTF-8, "
        "or name its encoding, as in encoding='cp1251' (--encoding cp1251)."
    )


def decoded(content: bytes, path: Path, encoding: str | None = None) -> CharsetMatch:
    """`content` with its encoding; `str` of it is the text."""
    candidates = [encoding] if encoding else _ENCODINGS
    matches = from_bytes(content, cp_isolation=candidates, threshold=float("inf"))
    # A table is no prose, so the library's ranking by language does not apply.
    match = min(matches, key=lambda found: found.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise not_text(path)
    return match


def read_text(path: str | PathLike[str], encoding: str | None = None) -> str:
    """A whole text file, with every line ending as a newline."""
    path = Path(path)
    with opening(path):
        sizes.TEXT_BYTES.check(path.stat().st_size)
        content = path.read_bytes()
    return str(decoded(content, path, encoding)).replace("\r\n", "\n").replace("\r", "\n")
