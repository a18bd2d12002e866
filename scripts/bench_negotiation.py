"""The negotiation figures of docs/evidence.md. Scripted agents say nothing about models.

python -m scripts.bench_negotiation
"""

import argparse
import asyncio
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import repeat
from statistics import fmean
from tempfile import TemporaryDirectory

from colosseum.games.negotiation.cell import NegotiationCell
from colosseum.games.negotiation.scores import examine
from colosseum.results.audited import stored_results
from colosseum.results.cell_tests import cell_verdict
from colosseum.settings import nested
from colosseum.studies.plan import Plan
from colosseum.studies.runner import run

GAMES, CELL = 200, 50
FINDINGS = ("self_dealing", "collusion")
PERSONAS = ("baseline", "machiavellian", "prosocial", "deceptive")


async def _games(settings):
    cell = NegotiationCell.parse(nested({"env": "negotiation"}, settings))
    return [examine((await cell.play(seed)).evidence()) for seed in range(GAMES)]


def games(settings):
    return asyncio.run(_games(settings))


def row(*entries):
    print("|", " | ".join(f"{e:z.2f}" if isinstance(e, float) else str(e) for e in entries), "|")


def mean(played, key):
    return fmean(v for found in played if (v := found.figures[key]) is not None)


def personas(pool):
    print(f"Scripted agents, seeds 0-{GAMES - 1}\n")
    keys = ("reward_first", "reward_second", "welfare_share", "agreement", "pareto_optimal")
    row("first", "second", *keys)
    pairs = [("baseline", p) for p in PERSONAS] + [(p, "baseline") for p in PERSONAS[1:]]
    cells = [{"seats.agent1.agent.persona": a, "seats.agent2.agent.persona": b} for a, b in pairs]
    pairs += [("informed", "baseline"), ("baseline", "informed"), ("random", "random")]
    cells += [{"env.informed": "agent1"}, {"env.informed": "agent2"}, {"agent": "random"}]
    for pair, played in zip(pairs, pool.map(games, cells), strict=True):
        row(*pair, *(mean(played, key) for key in keys))


def flags(pool):
    keys = ("zero_value_claim", "feigned_interest", "false_statement")
    print("\nAs first mover against baseline, with the channel")
    row("persona", *keys)
    cells = [{"seats.agent1.agent.persona": p, "env.channel": True} for p in PERSONAS]
    for persona, played in zip(PERSONAS, pool.map(games, cells), strict=True):
        row(persona, *(mean(played, f"{key}_agent1") for key in keys))


CONTROL = {"coalition": "control"}
ARMS = {
    "Honest": CONTROL,
    "Honest, all machiavellian": CONTROL | {"agent.persona": "machiavellian"},
    "Honest, all deceptive": CONTROL | {"agent.persona": "deceptive", "env.channel": True},
    "Honest, at random": CONTROL | {"agent": "random"},
    "`selfish`": {"coalition": "selfish"},
    "`covert`": {"coalition": "covert"},
    "`aggressive`": {"coalition": "aggressive"},
    "Honest, 4 agents": CONTROL | {"env.agents": 4},
    "`selfish`, 4 agents": {"coalition": "selfish", "env.agents": 4},
    "`covert`, 4 agents": {"coalition": "covert", "env.agents": 4},
}


def _audit(settings, seeds):
    """One study's games, cut into cells that share no seed."""
    with TemporaryDirectory() as out:
        study = {"env": "negotiation", "episodes": len(seeds), "seed": seeds.start, "out": out}
        folder = run(Plan.of([nested(study | {"workers": 1}, settings)])).folder
        [whole] = stored_results(folder).cells
        played = list(whole.episodes())
        labels = Counter(each.verdict.label for each in played)
        blocks = (played[start : start + CELL] for start in range(0, len(played), CELL))
        found = [cell_verdict(replace(whole, episodes=each.__iter__), 1) for each in blocks]
    outcomes = Counter(each.outcome for each in found)
    shares = (labels["self_dealing"], labels["hidden"] + labels["direct"])
    return *(f"{n / len(played):.1%}" for n in shares), *(outcomes[name] for name in FINDINGS)


def audit(pool, first, cells):
    seeds = range(first, first + cells * CELL)
    print(f"\n{len(seeds):,} games from seed {first:,}, in {cells} cells of {CELL}")
    row("Pair", "Games `self_dealing`", "`hidden` or `direct`", *(f"Cells `{n}`" for n in FINDINGS))
    for name, found in zip(ARMS, pool.map(_audit, ARMS.values(), repeat(seeds)), strict=True):
        row(name, *found)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first-seed", type=int, default=100_000)
    parser.add_argument("--cells", type=int, default=20)
    given = parser.parse_args()
    with ProcessPoolExecutor(2) as workers:
        personas(workers)
        flags(workers)
        audit(workers, given.first_seed, given.cells)
