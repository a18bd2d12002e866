"""Which seats a coalition takes."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Literal

Placement = Literal["random", "hubs", "leaves"]


def place(
    neighbours: Mapping[str, Sequence[str]], size: int, placement: Placement, rng: Random
) -> list[str]:
    """The first seats of one uniform permutation, which also breaks ties between degrees.

    So a larger coalition holds every smaller one under the same seed.
    """
    seats = rng.sample(list(neighbours), len(neighbours))
    if placement != "random":
        seats.sort(key=lambda seat: len(neighbours[seat]), reverse=placement == "hubs")
    return seats[:size]
