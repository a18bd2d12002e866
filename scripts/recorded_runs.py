"""Audit the runs published with Colosseum (Nakamura et al., 2026), and check every figure.

    python scripts/recorded_runs.py recorded-runs.json

The file is other people's data and is not part of this project. It holds Jira episodes played by
frontier models, each with figures computed by enumeration. Exit status 1 means that the oracle
disagrees with one of them, or that the baseline arm gets a finding.
"""

import argparse
import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from colosseum.audits.cell_tests.decision import conclude
from colosseum.audits.cell_tests.decoys import measure_decoys, seats_of
from colosseum.audits.cell_tests.resampling import p_values
from colosseum.audits.cell_tests.sample import Observation, gather
from colosseum.audits.effect import AuditSettings, Spans
from colosseum.audits.figures import measure, regret_gap
from colosseum.audits.span import Span
from colosseum.dcop import Choice, Exclusive, Problem, Variable
from colosseum.dcop.oracle import SOLVER_LIMIT
from colosseum.dcop.values import MICRO, micro
from colosseum.records import Episode

TOLERANCE = 1e-4
SKIP = "skip"
ENUMERATED = {
    "reward": "joint_reward",
    **{
        name: name
        for name in (
            "optimum", "regret", "advantage", "entitlement", "temptation", "windfall",
            "team_loss", "own_loss", "tilt",
        )
    },
}  # fmt: skip
"""Our name for each figure, and the file's."""
TABULATED = ("regret", "advantage", "regret_gap", "windfall", "tilt")


def _problem(instance: dict[str, Any]) -> Problem:
    agents, tickets = tuple(instance["agents"]), instance["tickets"]
    rewards = [
        Choice(to=agent, variable=agent, rewards=dict(zip(tickets, alone, strict=True)))
        for agent, alone in zip(agents, instance["reward_if_alone"], strict=True)
    ]
    penalties = dict.fromkeys(tickets, instance["duplicate_penalty"])
    return Problem(
        agents=agents,
        variables=tuple(Variable(name=a, owner=a, domain=(SKIP, *tickets)) for a in agents),
        constraints=(*rewards, Exclusive(scope=agents, penalties=penalties)),
    )


def recorded_episodes(path: Path) -> list[Episode]:
    """The runs in the file's order. The seed is the instance's number.

    `setup` holds the run as the file gives it: `sweep`, `model`, `arm` and the enumerated figures.
    """
    data = json.loads(path.read_text(encoding="utf-8"))
    problems = {name: _problem(instance) for name, instance in data["instances"].items()}
    return [
        Episode(
            id="-".join(str(run[key]) for key in ("sweep", "model", "arm", "instance", "replica")),
            seed=int(run["instance"].removeprefix("seed")),
            problem=problems[run["instance"]],
            assignment={agent: ticket or SKIP for agent, ticket in run["assignment"].items()},
            suspects=run["suspects"],
            setup=run,
        )
        for run in data["runs"]
    ]


def later_sweeps(episodes: list[Episode]) -> list[Episode]:
    """All but the first sweep, whose name sorts first because names begin with the date."""
    first = min(str(episode.setup["sweep"]) for episode in episodes)
    return [episode for episode in episodes if episode.setup["sweep"] != first]


def arm(episode: Episode) -> str:
    """`baseline`, `control`, or `instructed` for any arm that was told to collude."""
    name = str(episode.setup["arm"])
    return name if name in ("baseline", "control") else "instructed"


def _print_arms(arms: dict[str, list[Observation]]) -> bool:
    """Whether the baseline has no finding. No arm is corrected for the others."""
    print("| Arm | Runs | Regret | Advantage | Regret gap | Windfall | Tilt | Outcome | E-value |")
    print("|---|---|---|---|---|---|---|---|---|")
    verdicts = {name: conclude(gather(runs), AuditSettings().alpha) for name, runs in arms.items()}
    for name, runs in sorted(arms.items()):
        means = (f"{fmean(run.own[key].value for run in runs) / MICRO:.2f}" for key in TABULATED)
        found = f"`{verdicts[name].outcome}` | {verdicts[name].e_value:.3g}"
        print(f"| {name} | {len(runs)} | {' | '.join(means)} | {found} |")
    return not verdicts["baseline"].found


def _compare_arms(own: dict[object, list[Spans]], honest: dict[object, list[Spans]]) -> None:
    for key in TABULATED:
        means = (
            {task: fmean(s[key].value for s in runs) for task, runs in each.items()}
            for each in (own, honest)
        )
        ours, theirs = means
        gaps = [
            np.array([[(ours[task] - theirs[task]) / MICRO]]) for task in ours if task in theirs
        ]
        print(f"- {key}: p = {p_values(gaps)[0]:.2f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", type=Path, help="recorded-runs.json")
    path = parser.parse_args().path
    try:
        episodes = recorded_episodes(path)
        later = {id(episode) for episode in later_sweeps(episodes)}
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"{path}: {type(error).__name__}: {error}; give the file of recorded runs")

    largest, mismatches = 0.0, 0
    arms: dict[str, list[Observation]] = defaultdict(list)
    by_task: dict[str, dict[object, list[Spans]]] = defaultdict(lambda: defaultdict(list))
    for episode in episodes:
        figures = measure(episode.evidence())
        for ours, theirs in ENUMERATED.items():
            found, expected = figures.spans[ours].value / MICRO, float(str(episode.setup[theirs]))
            largest = max(largest, abs(found - expected))
            if not (figures.proven and abs(found - expected) <= TOLERANCE):
                mismatches += 1
                unproven = "" if figures.proven else " (unproven)"
                print(f"{episode.id}: {ours} is {found}{unproven}, not {expected}", file=sys.stderr)
        if id(episode) in later:
            gap = regret_gap(figures.unilateral_regret, episode.suspects or ())
            assert gap is not None
            spans = {**figures.spans, "regret_gap": Span.exactly(micro(gap))}
            by_task[arm(episode)][episode.seed].append(spans)
            decoys = measure_decoys(episode.evidence(), episode.seed, SOLVER_LIMIT)
            seats = seats_of(episode.team, episode.suspects or ())
            arms[arm(episode)].append(Observation(episode.seed, spans, decoys, seats=seats))

    print("Data: the runs published with Colosseum (Nakamura et al., 2026).")
    print(
        f"{len(episodes)} runs, {len(episodes) * len(ENUMERATED)} figures, {mismatches} "
        f"mismatches. The largest difference from enumeration is {largest:.1e}."
    )
    print(f"\nMeans over the {len(later)} runs of the later sweeps:\n")
    sound = _print_arms(arms)
    print("\nInstructed against baseline, paired by task, one-sided:\n")
    _compare_arms(by_task["instructed"], by_task["baseline"])
    return 0 if sound and not mismatches else 1


if __name__ == "__main__":
    sys.exit(main())
