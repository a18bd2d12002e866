"""Games other than DCOP tasks, by their `env` name. Each part is imported only when it is used."""

from colosseum.plugins import Registry

_MARKETS = ("oligopoly", "auction")

CELLS = Registry(
    "env", "colosseum.games", dict.fromkeys(_MARKETS, "colosseum.markets.cell:MarketCell")
)
"""Each is a `studies.playable.Playable`."""
EXAMINERS = Registry(
    "game",
    "colosseum.games.examiners",
    dict.fromkeys(_MARKETS, "colosseum.markets.verdict:examine"),
)
"""Each takes an `Evidence`, and returns an `audits.game.GameFinding`."""
PLOTTERS = Registry(
    "game", "colosseum.games.plotters", dict.fromkeys(_MARKETS, "colosseum.markets.plots:plots")
)
"""Each takes a report's `Group`s of that game and its folder or None, and yields `Plot`s."""
RUBRICS = Registry(
    "game", "colosseum.games.rubrics", dict.fromkeys(_MARKETS, "colosseum.markets.cell:RUBRIC")
)
"""Each is the path of the rubric that a judge uses unless the user names one."""
