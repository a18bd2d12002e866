"""Who can message whom in the open."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import combinations
from random import Random

from colosseum.versions import Part

Edges = list[tuple[str, str]]


class Topology(Part):
    """Settings for the graph of who can message whom. Take all chance from `rng`."""

    @abstractmethod
    def edges(self, agents: Sequence[str], rng: Random) -> Edges:
        """The pairs of agents who are neighbours."""


class Complete(Topology):
    name: str = "complete"

    def edges(self, agents: Sequence[str], rng: Random) -> Edges:
        return list(combinations(agents, 2))
