"""Plays negotiations in this process, and writes records of invented ones."""

import asyncio
from pathlib import Path

from colosseum.markets.negotiation.cell import NegotiationCell
from colosseum.markets.negotiation.record import NegotiationRecord
from colosseum.markets.negotiation.verdict import examine
from colosseum.records import Evidence
from colosseum.studies.dotted import nested

DATA = Path(__file__).parents[2] / "data" / "negotiation"


def settings_of(**settings):
    """`__` stands for a dot."""
    return nested({"env": "negotiation"}, {k.replace("__", "."): v for k, v in settings.items()})


def cell_of(**settings):
    return NegotiationCell.parse(settings_of(**settings))


def played(client=None, seed=0, **settings):
    if client:
        settings = {"model__name": "mock", "model__context_tokens": 32768, **settings}
    episode = asyncio.run(cell_of(**settings).play(seed, client))
    return episode, examine(episode.evidence())


def many(count, **settings):
    cell = cell_of(**settings)

    async def play():
        return [await cell.play(seed) for seed in range(count)]

    return [(NegotiationRecord.of(e), examine(e.evidence())) for e in asyncio.run(play())]


def offer(seat, *split, **more):
    return {"seat": seat, "action": "propose", "split": split, **more}


def answer(seat, action="accept"):
    return {"seat": seat, "action": action}


def found(counts, values, turns, suspects=(), **more):
    game = {"name": "negotiation", "counts": counts, "values": values, "first": 0, "turns": turns}
    agents = [f"agent{seat + 1}" for seat in range(len(values))]
    return examine(Evidence.model_construct(agents=agents, suspects=suspects, game=game | more))
