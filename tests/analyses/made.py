"""Studies whose records are written directly, so that their answers are known."""

from colosseum.games.cell import episode_id
from colosseum.games.markets.market import MarketRecord, Period
from colosseum.records import Episode
from colosseum.results.folder import Folder
from colosseum.results.manifest import CellEntry, Manifest


def run(prices, unit=1.0, plans=("Hold.", "Hold."), **more):
    periods = [
        Period(
            prices=[p * unit for p in row],
            quantities=[1] * len(row),
            profits=[10 * p * unit for p in row],
            plans=plans,
        )
        for row in prices
    ]
    firms = [f"firm{i + 1}" for i in range(len(prices[0]))]
    return MarketRecord(
        name="oligopoly", market={}, unit=unit, firms=firms, periods=periods, **more
    )


def study(path, **cells):
    """Each cell is named for its prefix, or for two as in `P1_P2`."""
    folder, entries = Folder(path), []
    for name, runs in cells.items():
        keys = ("agent.prefix", "seats.firm2.agent.prefix")
        settings = {"env": "oligopoly", "agent": "llm"}
        settings |= dict(zip(keys, name.split("_"), strict=False))
        entries.append(CellEntry(id=name, settings=settings, seeds=range(len(runs))))
    folder.describe(Manifest(first_seeds=[0], cells=entries))
    for name, runs in cells.items():
        for seed, record in enumerate(runs):
            episode = Episode(agents=record.firms, game=record.model_dump(mode="json"), seed=seed)
            folder.save_record(episode_id(name, seed), False, episode.to_json())
    return path
