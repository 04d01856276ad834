"""The progress bar of long reads."""

from tqdm import tqdm


def progress_bar(n_rows: int | None, title: str, shown: bool | None = None) -> tqdm:
    """A bar on stderr. Left to itself, it appears on a terminal after a second."""
    return tqdm(
        total=n_rows,
        desc=title,
        unit=" rows",
        unit_scale=True,
        leave=False,
        delay=0 if shown else 1,
        disable=None if shown is None else not shown,
    )
