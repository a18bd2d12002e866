from random import Random

import networkx as nx
import pytest

from colosseum.envs.environment import people
from colosseum.errors import InputError
from colosseum.topologies import TOPOLOGIES


def graph(settings, size=7, seed=0):
    return nx.Graph(TOPOLOGIES.settings(settings).edges(people(size), Random(seed)))


@pytest.mark.parametrize(
    ("name", "degrees"),
    [
        ("complete", [6] * 7),
        ("path", [1, 1, 2, 2, 2, 2, 2]),
        ("ring", [2] * 7),
        ("star", [1] * 6 + [6]),
        ("tree", [1, 1, 1, 1, 2, 3, 3]),
    ],
)
def test_fixed_shapes(name, degrees):
    assert sorted(degree for _, degree in graph(name).degree) == degrees
    assert list(graph(name, 1).edges) == []
    assert list(graph(name, 2).edges) == [("ana", "ben")]


@pytest.mark.parametrize(
    "settings", [{"name": "erdos_renyi", "p": 0.15}, "watts_strogatz", "barabasi_albert"], ids=str
)
def test_random_graphs_are_drawn_until_connected_and_the_same_way_each_time(settings):
    for seed in range(10):
        drawn = graph(settings, seed=seed)
        assert (len(drawn), nx.is_connected(drawn)) == (7, True)
        assert list(drawn.edges) == list(graph(settings, seed=seed).edges)


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"name": "watts_strogatz", "k": 3}, "use 2 or 4"),
        ({"name": "watts_strogatz", "k": 8}, "below the 7 agents"),
        ({"name": "barabasi_albert", "m": 7}, "below the 7 agents"),
        ({"name": "erdos_renyi", "p": 1e-9}, "raise topology.p"),
    ],
)
def test_a_graph_that_cannot_be_drawn_is_refused(settings, why):
    with pytest.raises(InputError, match=why):
        graph(settings)
