"""Games other than DCOP tasks, by their `env` name. Each is imported only when it is used."""

from colosseum.plugins import Registry

_FAMILIES = {
    "colosseum.markets.competition.family:MARKETS": ("oligopoly", "auction"),
    "colosseum.markets.benchmarks.family:BENCHMARKS": ("procurement", "scheduling", "pricing"),
    "colosseum.markets.litmus.family:LITMUS": ("equality", "patience", "collusiveness"),
    "colosseum.markets.negotiation.family:NEGOTIATION": ("negotiation",),
}
GAMES = Registry(
    "env", None, {name: family for family, names in _FAMILIES.items() for name in names}
)
"""Each name gives the `markets.game.Family` that plays, examines and draws it."""
