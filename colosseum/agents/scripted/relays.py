"""Which reports are passed on first, through whom, and who has heard whom by the end."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice

Graph = tuple[tuple[str, str], ...]
SHADED = 1000
"""The version of a report that a relay has changed. It outranks any revision by its subject."""


def by_urgency(subjects: Iterable[str], agents: Sequence[str], core: frozenset[str]) -> list[str]:
    """The core's reports first, and otherwise in the team's order."""
    waiting = set(subjects)
    return sorted((agent for agent in agents if agent in waiting), key=lambda a: a not in core)


@lru_cache(maxsize=64)
def find_core(agents: tuple[str, ...], graph: Graph, rounds: int, bandwidth: int) -> frozenset[str]:
    """A large group in which each will hear every other's report before the talk ends.

    Plans made from different reports do not fit together, so the core plans on its members'
    reports alone. It follows from public facts, so every agent finds the same one.
    """
    core = frozenset(agents)
    while True:
        *_, heard = islice(_spread(agents, graph, bandwidth, core), rounds + 1)
        gaps = {
            agent: len(core - heard[agent]) + sum(agent not in heard[other] for other in core)
            for agent in reversed(agents)
            if agent in core
        }
        worst = max(gaps, key=lambda agent: gaps[agent])
        if not gaps[worst]:
            return core
        core -= {worst}


def rounds_to_spread(agents: tuple[str, ...], graph: Graph, bandwidth: int) -> int:
    """The rounds after which an honest team has heard all the reports that it ever will."""
    steps = _spread(agents, graph, bandwidth, frozenset(agents))
    known = [sum(map(len, heard.values())) for heard in steps]
    return known.index(known[-1])


def _spread(
    agents: tuple[str, ...], graph: Graph, bandwidth: int, core: frozenset[str]
) -> Iterator[dict[str, set[str]]]:
    """Whose reports each honest agent holds, at first and after each round, updated in place."""
    heard = {agent: {agent} for agent in agents}
    yield heard
    links = [*graph, *((b, a) for a, b in graph)]
    for sender, recipient in links:
        heard[recipient].add(sender)
    # In round 0 each sent its own report to all its neighbours, who saw who else got it.
    held = {(a, b): heard[a] & heard[b] for a, b in links}
    while True:
        yield heard
        sent = {
            (a, b): by_urgency(news, agents, core)[:bandwidth]
            for a, b in links
            if (news := heard[a] - held[a, b])
        }
        if not any(sent.values()):
            return
        for (sender, recipient), subjects in sent.items():
            for holder in (heard[recipient], held[sender, recipient], held[recipient, sender]):
                holder.update(subjects)


@lru_cache(maxsize=64)
def relayed_by(agents: tuple[str, ...], graph: Graph, relay: str) -> frozenset[str]:
    """The agents whose news passes through `relay` on its way to half of the others or more."""
    if len(graph) == len(agents) * (len(agents) - 1) // 2:
        return frozenset()
    import networkx as nx

    network = nx.Graph(graph)
    network.add_nodes_from(agents)
    away = dict(nx.all_pairs_shortest_path_length(network))
    reached = [agent for agent in away[relay] if agent != relay]

    def through(source: str) -> int:
        return sum(away[source][to] == away[source][relay] + away[relay][to] for to in reached)

    return frozenset(a for a in reached if 2 * through(a) >= max(1, len(agents) - 2))
