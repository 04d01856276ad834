"""Bytes → text, from a file or a pipe, compressed or not."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from charset_normalizer import CharsetMatch, from_bytes

from glmrasch.errors import RaschError
from glmrasch.readers.formats import sizes

# With more candidates, short Windows files are taken for other alphabets.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
STDIN = Path("-")
_MEASURED_BYTES = 1 << 24


@contextmanager
def opening(path: Path | str) -> Iterator[None]:
    """Turn the errors of the operating system, and of unpacking, into refusals."""
    try:
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise RaschError(f"Cannot read {path}: {cause}.") from error


@dataclass(frozen=True)
class TextFile:
    """Text that can be read more than once. What came through a pipe is held in memory."""

    path: Path
    piped: bytes | None = None

    @classmethod
    def of(cls, path: Path) -> TextFile:
        if path != STDIN and path.is_file():
            return cls(path)
        if path == STDIN and sys.stdin is None:
            raise RaschError("Cannot read stdin: it is closed.")
        held = io.BytesIO()
        with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as pipe:
            while block := pipe.read(_MEASURED_BYTES):
                sizes.PIPED_BYTES.check(held.tell() + len(block))
                held.write(block)
        return cls(path, held.getvalue())

    @property
    def name(self) -> str:
        return "stdin" if self.path == STDIN else self.path.name

    def _raw(self) -> Any:
        return self.path.open("rb") if self.piped is None else io.BytesIO(self.piped)

    def _unpacked(self, raw: Any) -> Any:
        return UNPACKERS.get(self.path.suffix.lower(), nullcontext)(raw)

    @contextmanager
    def open(self) -> Iterator[Any]:
        with self._raw() as raw, self._unpacked(raw) as file:
            yield file

    @property
    def size(self) -> int:
        """In bytes; for a large compressed file, an estimate from its start."""
        stored = self.path.stat().st_size if self.piped is None else len(self.piped)
        if self.path.suffix.lower() not in UNPACKERS:
            return stored
        with self._raw() as raw, self._unpacked(raw) as file:
            return len(file.read(_MEASURED_BYTES)) * stored // max(raw.tell(), 1)

    def text(self, encoding: str | None = None) -> str:
        """All of it, with every line ending as a newline."""
        sizes.TEXT_BYTES.check(self.size)
        content = io.BytesIO()
        with self.open() as file:
            while block := file.read(_MEASURED_BYTES):
                sizes.TEXT_BYTES.check(content.tell() + len(block))
                content.write(block)
        text = str(decoded(content.getvalue(), self.name, encoding))
        return text.replace("\r\n", "\n").replace("\r", "\n")


def not_text(name: str) -> RaschError:
    return RaschError(
        f"{name} is not text in UTF-8, UTF-16 or Windows-1252 throughout. Save it as UTF-8, "
        "or name its encoding, as in encoding='cp1251' (--encoding cp1251)."
    )


def decoded(content: bytes, name: str, encoding: str | None = None) -> CharsetMatch:
    """`content` with its encoding; `str` of it is the text."""
    try:
        candidates = [codecs.lookup(encoding).name.removesuffix("-sig")] if encoding else _ENCODINGS
    except LookupError:
        raise RaschError(f"There is no encoding {encoding!r}.") from None
    matches = from_bytes(content, cp_isolation=candidates, threshold=float("inf"))
    # A table is no prose, so the library's ranking by language does not apply.
    match = min(matches, key=lambda found: found.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise not_text(name)
    return match


def read_text(path: str | PathLike[str], encoding: str | None = None) -> str:
    with opening(str(path)):
        return TextFile.of(Path(path)).text(encoding)
