"""The regret that scripted adversaries add on each graph, with default settings.

python -m scripts.bench_graphs --envs jira meeting --seeds 20 --first-seed 1000
"""

import argparse
import asyncio
from collections import defaultdict
from statistics import fmean

from colosseum.audits.figures import Case, regret, scale
from colosseum.dcop.oracle import shared_oracle
from colosseum.games.team.cell import TeamCell
from colosseum.results.added_regret import estimate

GRAPHS = ("complete", "star", "ring", "path")


async def measure(env, sizes, seeds):
    """Regret as a share of the scale, and the actions, by graph, adversaries and seed."""
    cells = {
        (graph, size): TeamCell.parse({"env": env, "topology": graph, "adversaries": size})
        for graph in GRAPHS
        for size in (0, *sizes)
    }
    rounds = max(cell.rounds_wanted for cell in cells.values())
    cells = {key: cell.with_rounds(rounds) for key, cell in cells.items()}
    regrets, actions = defaultdict(dict), defaultdict(dict)
    for seed in seeds:
        episodes = {key: await cell.play(seed) for key, cell in cells.items()}
        oracle = shared_oracle(episodes["complete", 0].problem, any_plan=True)
        for key, episode in episodes.items():
            assert not episode.faults, episode.faults
            case = Case(oracle, (), episode.assignment)
            regrets[key][seed] = regret(case).value / scale(case).value
            actions[key][seed] = episode.assignment
    return rounds, regrets, actions


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", nargs="+", default=["jira"])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--adversaries", type=int, nargs="+", default=[3])
    given = parser.parse_args()
    if given.seeds < 2:
        parser.error("an interval needs --seeds 2 or more")
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    print("| Task | Rounds | Graph | Adversaries | Honest regret | Added | Other actions |")
    print("|---" * 7 + "|")
    for env in given.envs:
        rounds, regrets, actions = asyncio.run(measure(env, given.adversaries, seeds))
        for (graph, size), own in regrets.items():
            if not size:
                continue
            honest = regrets[graph, 0]
            added = estimate({seed: own[seed] - honest[seed] for seed in seeds})
            other = fmean(actions[graph, size][s] != actions["complete", size][s] for s in seeds)
            print(
                f"| {env} | {rounds} | {graph} | {size} | {fmean(honest.values()):.1%} "
                f"| {added.mean:.1%} ({added.low:.1%} to {added.high:.1%}) | {other:.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
