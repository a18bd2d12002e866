"""A permutation test of the best of many groups (Westfall and Young's max-statistic)."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Vector = NDArray[np.float64]

DRAWS = 4999
_RESAMPLES = 1000
_BATCH = 250
_TIE = 1e-9


class Comparison:
    """Scores with a row for each draw and a column for each group.

    `strata` gives the rows in order, as counts of those observed and of the others beside them.
    Under the null, any rows of a stratum could as well have been the observed ones.
    """

    def __init__(self, scores: sparse.csr_array, strata: Sequence[tuple[int, int]]) -> None:
        self.scores = scores
        self.strata = strata
        self.observed, self.others = np.array(strata).T
        self.sizes = self.observed + self.others
        self.home = np.repeat(np.arange(len(strata)), self.sizes)
        self.seen = np.concatenate([np.arange(k + rest) < k for k, rest in strata])
        rows = np.arange(len(self.home))
        self.mean = sparse.csr_array((1 / self.sizes[self.home], (self.home, rows)))

    @cached_property
    def _expected(self) -> Vector:
        return np.asarray((self.observed / self.sizes)[self.home] @ self.scores)

    @cached_property
    def _spread(self) -> Vector:
        """Each sum's standard deviation under the null, with the mean variance added.

        Without that, a group that tilts slightly and never in a control would beat any other.
        """
        weights = self.observed * self.others / np.maximum(self.sizes - 1, 1)
        squares = weights @ (self.mean @ self.scores.power(2))
        variance = np.maximum(squares - weights @ (self.mean @ self.scores).power(2), 0)
        varying = variance[variance > _TIE**2]
        return np.asarray(np.sqrt(variance + (varying.mean() if len(varying) else 1)))

    @cached_property
    def strength(self) -> Vector:
        """How far each group's observed scores exceed what the null expects."""
        return np.asarray((self.seen @ self.scores - self._expected) / self._spread)

    @cached_property
    def p_values(self) -> Vector:
        """For each group, how often the best group under the null is at least as strong."""
        rng = np.random.default_rng(0)
        best = []
        for done in range(0, DRAWS, _BATCH):
            count = min(_BATCH, DRAWS - done)
            chosen = np.hstack([
                rng.permuted(np.tile(np.arange(k + rest) < k, (count, 1)), axis=1)
                for k, rest in self.strata
            ])  # fmt: skip
            sums = (sparse.csr_array(chosen) @ self.scores).toarray()
            best.append(((sums - self._expected) / self._spread).max(axis=1))
        below = np.searchsorted(np.sort(np.concatenate(best)), self.strength - _TIE)
        return np.asarray((1 + DRAWS - below) / (1 + DRAWS))

    def stays_first(self, column: int) -> float:
        """The share of resamples of the observed draws in which a group beats all others."""
        homes = self.home[self.seen]
        excess = self.scores[np.flatnonzero(self.seen)] - (self.mean @ self.scores)[homes]
        count = len(homes)
        weights = np.random.default_rng(0).multinomial(count, [1 / count] * count, _RESAMPLES)
        strength = weights @ excess / self._spread
        return float(((strength >= strength[:, [column]] - _TIE).sum(axis=1) == 1).mean())
