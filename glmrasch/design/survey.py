"""Sampling weights and clusters, and the persons who can be in a fit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmrasch._typing import Array
from glmrasch.data.labels import by_person
from glmrasch.data.responses import Responses
from glmrasch.errors import RaschError, counted, listed, quoted


@dataclass(frozen=True, eq=False)
class Survey:
    """By person. Each is None where it was not given."""

    weights: pd.Series | None = None
    clusters: pd.Series | None = None

    @classmethod
    def of(cls, data: Responses, weights: Any, clusters: Any) -> Survey:
        if weights is not None:
            given = by_person(data.person_covariates, weights, "weights")
            weights = pd.to_numeric(given, errors="coerce").astype(float)
            if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
                raise RaschError(
                    f"The weight of person {quoted(given.index[bad][0])} is "
                    f"{quoted(given[bad].iloc[0])}. Every person needs a weight of 0 or more."
                )
        if isinstance(clusters, str) and clusters == "person":
            clusters = data.person_covariates.get("person", data.persons.to_series())
        if clusters is not None:
            clusters = by_person(data.person_covariates, clusters, "clusters")
        return cls(weights, clusters)

    def on(self, persons: pd.Index) -> Survey:
        """For some of the persons, who must all have a cluster."""
        weights, clusters = (None if s is None else s.reindex(persons) for s in vars(self).values())
        if clusters is not None and clusters.hasnans:
            raise RaschError(
                f"There is no cluster for person {listed(persons[clusters.isna()])}. Give them "
                "one, or leave them out with missing='drop'."
            )
        return Survey(weights, clusters)

    @property
    def weight(self) -> Array | None:
        """With mean 1, so that their scale does not matter."""
        if self.weights is None:
            return None
        shares = self.weights.to_numpy() / self.weights.max()
        return shares / shares.mean()

    @property
    def cluster(self) -> Array | None:
        return None if self.clusters is None else pd.factorize(self.clusters)[0]

    def __str__(self) -> str:
        count = None if self.clusters is None else counted(self.clusters.nunique(), "cluster")
        clusters = f"for {count}" if count else "clustered by person"
        return f"sandwich, {'weighted, ' * (self.weights is not None)}{clusters}"


def usable_persons(
    data: Responses, survey: Survey | None, needed: list[str], missing: str
) -> tuple[Responses, tuple[str, ...]]:
    """The data without persons of weight 0 and, on request, those who lack a `needed` covariate."""
    keep, notes = np.ones(len(data.persons), dtype=bool), []
    if missing == "drop":
        covariates = data.person_covariates.rename(columns=str)
        gaps = covariates[[name for name in covariates if name in needed]].isna()
        if survey and survey.clusters is not None:
            gaps["cluster"] = survey.clusters.isna()
        if count := int(gaps.any(axis=1).sum()):
            keep &= ~gaps.any(axis=1).to_numpy()
            names = listed(gaps.columns[gaps.any()])
            notes.append(f"Left out for lack of a value of {names}: {counted(count, 'person')}.")
    if survey and survey.weights is not None and (zero := keep & (survey.weights == 0)).any():
        keep &= ~zero.to_numpy()
        notes.append(f"Left out for a weight of 0: {counted(zero.sum(), 'person')}.")
    if not keep.any():
        raise RaschError(f"No person is left. {' '.join(notes)}")
    return data if keep.all() else data.select(pd.Series(keep, data.persons)), tuple(notes)
