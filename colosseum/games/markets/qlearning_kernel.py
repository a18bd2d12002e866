"""The inner loop of learning. Importing this module imports numba."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float64]


def _advance(
    q: Table,
    greedy: NDArray[np.intp],
    profits: Table,
    draws: Table,
    rates: tuple[float, float, float],
    patience: int,
    progress: tuple[int, int, float],
) -> tuple[int, tuple[int, int, float]]:
    """Play a period for each row of `draws`, or until convergence, and say how many were played.

    States are numbered, and `q[firm, state, price]` and `greedy[firm, state]` change in place.
    `progress` is the state, the periods since a greedy price changed, and the chance to explore.
    """
    lr, delta, fade = rates
    state, calm, chance = progress
    firms, _, prices = q.shape
    chosen = np.empty(firms, np.intp)
    played = 0
    while played < len(draws) and calm < patience:
        after = 0
        for firm in range(firms):
            draw = draws[played, firm]
            # A draw below the chance is uniform below it, so it picks the random price as well.
            chosen[firm] = int(draw / chance * prices) if draw < chance else greedy[firm, state]
            after = after * prices + chosen[firm]
        calm += 1
        for firm in range(firms):
            price, best = chosen[firm], greedy[firm, state]
            old, top = q[firm, state, price], q[firm, state, best]
            target = profits[after, firm] + delta * q[firm, after, greedy[firm, after]]
            new = (1 - lr) * old + lr * target
            q[firm, state, price] = new
            if price == best and new < old:
                best, top = 0, q[firm, state, 0]
                for other in range(1, prices):
                    if q[firm, state, other] > top:
                        best, top = other, q[firm, state, other]
            elif new > top or (new == top and price < best):
                best = price
            if best != greedy[firm, state]:
                greedy[firm, state] = best
                calm = 0
        state = after
        chance *= fade
        if chance < 1e-300:
            # Arithmetic on subnormal numbers is many times slower.
            chance = 0.0
        played += 1
    return played, (state, calm, chance)


def _compiled() -> Any:
    # Without fastmath the compiler keeps to IEEE arithmetic, so all processors agree.
    try:
        return numba.njit(nogil=True, cache=True)(_advance)
    except RuntimeError:  # No folder that numba could keep its cache in is writable.
        return numba.njit(nogil=True)(_advance)


advance = _compiled()
