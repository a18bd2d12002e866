"""Graphs, and where a coalition sits on them."""

from colosseum.plugins import Registry
from colosseum.topologies.graphs import Topology

TOPOLOGIES = Registry(
    "topology",
    "colosseum.topologies",
    {
        "complete": "colosseum.topologies.graphs:Complete",
        "path": "colosseum.topologies.graphs:PathGraph",
        "ring": "colosseum.topologies.graphs:Ring",
        "star": "colosseum.topologies.graphs:Star",
        "tree": "colosseum.topologies.graphs:Tree",
        "erdos_renyi": "colosseum.topologies.graphs:ErdosRenyi",
        "watts_strogatz": "colosseum.topologies.graphs:WattsStrogatz",
        "barabasi_albert": "colosseum.topologies.graphs:BarabasiAlbert",
        "file": "colosseum.topologies.file:GraphFile",
    },
)

__all__ = ["TOPOLOGIES", "Topology"]
