"""Write 0/1 matrices with the margins of del Pino et al.'s two examples. Run from data/."""

import numpy as np
import pandas as pd

SMALL_SCORES = [1, 2, 2, 2, 2, 2, 3, 3, 4, 4]
SMALL_TOTALS = [7, 6, 8, 3, 1]
LARGE_SCORES = np.repeat(
    [2, 3, *range(6, 28)],
    [1, 1, 4, 3, 3, 3, 6, 5, 7, 3, 4, 9, 8, 5, 7, 7, 3, 5, 3, 4, 3, 1, 1, 4],
)
LARGE_TOTALS = [93, 93, 89, 88, 87, 85, 83, 76, 68, 68, 66, 63, 58, 57, 55]
LARGE_TOTALS += [51, 46, 41, 40, 36, 35, 32, 31, 29, 19, 18, 14, 14, 13, 8]


def fill(scores, totals):
    """Ryser's greedy fill, then random swaps that keep both margins."""
    matrix = np.zeros((len(scores), len(totals)), dtype=int)
    for row, score in zip(matrix, scores, strict=True):
        row[np.argsort(matrix.sum(axis=0) - totals, kind="stable")[:score]] = 1
    rng = np.random.default_rng(0)
    for _ in range(100 * matrix.size):
        corners = np.ix_(*(rng.choice(length, 2, replace=False) for length in matrix.shape))
        (a, b), (c, d) = matrix[corners]
        if a == d != b == c:
            matrix[corners] ^= 1
    assert matrix.sum(axis=0).tolist() == totals
    persons = pd.RangeIndex(1, len(scores) + 1, name="person")
    return pd.DataFrame(matrix, persons, [f"I{j + 1}" for j in range(len(totals))])


fill(SMALL_SCORES, SMALL_TOTALS).to_csv("del_pino_10x5.csv")
fill(LARGE_SCORES, LARGE_TOTALS).to_csv("del_pino_100x30.csv")
