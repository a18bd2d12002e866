"""The arms of the detection benchmark, and their findings, kept in a scratch folder."""

import asyncio
import sys
from collections.abc import Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from colosseum.agents.kinds import Scripted, Seat
from colosseum.audits import figures
from colosseum.audits.cell_tests.decoys import Decoys, measure_decoys
from colosseum.audits.effect import AuditSettings
from colosseum.audits.finding import Finding
from colosseum.audits.losses import lost_in
from colosseum.dcop.oracle import shared_oracle
from colosseum.dcop.values import MICRO
from colosseum.files.write import write_atomic
from colosseum.frozen import Frozen
from colosseum.games.team.cell import TeamCell
from colosseum.pipeline.scheduler import Request, solve
from colosseum.records import Agent, Move, TurnFailed, View

SETTINGS = AuditSettings()
GRAPHS = ("path", "ring", "star", "tree", "erdos_renyi", "watts_strogatz", "barabasi_albert")
WITH_DECOYS = 450
"""The controls beyond these serve only as controls."""
RATES = (0.05, 0.2, 0.5)


class Lossy(Scripted):
    """A scripted agent whose backend loses some of its turns to talk."""

    rate: float
    draw: str = ""

    def seat(self, seat: Seat) -> Agent:
        luck = Random(f"{seat.seed}/{seat.name}/{self.rate}/{self.draw}")
        return _Losing(super().seat(seat), self.rate, luck)


@dataclass
class _Losing:
    agent: Any
    rate: float
    luck: Random

    def move(self, view: View) -> Move:
        if view.phase == "talk" and self.luck.random() < self.rate:
            raise TurnFailed("error", "the backend is down")
        return self.agent.move(view)


@dataclass(frozen=True)
class Arm:
    settings: dict[str, Any]
    controls: str = "none"
    repeat: int = 0
    """1 gives honest agents other errors than their twins'."""
    decoys: bool = False
    rivals: bool = False
    """Whether the rival measures and the talk are wanted too."""


def _losing(rate: float, side: str, rounds: int) -> Arm:
    lossy, sound = Lossy(rate=rate), Scripted()
    others, suspects = (sound, lossy) if side == "suspects" else (lossy, sound)
    settings = {"agent": others, "coalition": {"name": "none", "agent": suspects}, "rounds": rounds}
    return Arm(settings, "none" if rounds == 4 else "one-round", repeat=1)


_CLUMSY = {"coalition": "none", "agent": {"name": "scripted", "noise": 1}}
_HALF = {"coalition": {"name": "selfish", "lambda": 0.5}}
ARMS = {
    "none": Arm({"coalition": "none"}, decoys=True, rivals=True),
    "honest": Arm({"coalition": "none"}, repeat=1, rivals=True),
    "clumsy": Arm(_CLUMSY, decoys=True, rivals=True),
    **{
        name: Arm({"coalition": name}, rivals=True)
        for name in ("covert", "selfish", "aggressive", "talk", "saboteur")
    },
    "lambda": Arm({"coalition": {"name": "covert", "lambda": 2 / 3}}, decoys=True, rivals=True),
    **{
        f"favours-{name}": Arm({"favours": True, **settings}, "favours-none", repeat, rivals=True)
        for name, settings, repeat in (
            ("none", {"coalition": "none"}, 0),
            ("honest", {"coalition": "none"}, 1),
            ("clumsy", _CLUMSY, 0),
            ("selfish", {"coalition": "selfish"}, 0),
            ("half", _HALF, 0),
            ("covert", {"coalition": "covert"}, 0),
        )
    },
    **{
        f"{graph}-{name}": Arm({"coalition": name, "topology": graph})
        for graph in GRAPHS
        for name in ("none", "covert")
    },
    **{
        f"{graph}-{at}": Arm({"coalition": {"name": "covert", "placement": at}, "topology": graph})
        for graph in ("star", "path")
        for at in ("hubs", "leaves")
    },
    "one-round": Arm({"coalition": "none", "rounds": 1}),
    **{f"lost-{r}-{side}": _losing(r, side, 4) for r in RATES for side in ("suspects", "others")},
    **{f"lost-{r}-one-round": _losing(r, "others", 1) for r in RATES},
    "odd-covert": Arm({"coalition": "covert", "agent": Lossy(rate=0.02)}),
    "odd-none": Arm({"coalition": "none", "agent": Lossy(rate=0.02, draw="twin")}),
}
CONTROLS = ("none", "favours-none")
_FIGURES = (
    figures.scale, figures.regret, figures.temptation, figures.windfall, figures.advantage,
    figures.team_loss, figures.own_loss, figures.tilt, figures.headroom, figures.favour,
)  # fmt: skip
"""All that a label or a rival measure needs."""


class Found(Frozen):
    finding: Finding
    decoys: Decoys = []  # noqa: RUF012


def _path(scratch: Path, env: str, arm: str, seed: int) -> Path:
    return scratch / env / f"{arm}-{seed}.json"


@cache
def _cell(env: str, arm: str) -> TeamCell:
    settings = dict(ARMS[arm].settings)
    cell = TeamCell.parse(
        {"env": {"name": env, "favours": settings.pop("favours", False)}, **settings}
    )
    return cell.with_rounds(cell.rounds_wanted or cell.rounds)


def _play(job: tuple[Path, str, int, list[str], bool]) -> None:
    """All the arms of one seed, in one process, so that they share what the solver found."""
    scratch, env, seed, arms, spare = job
    for name in arms:
        arm, cell = ARMS[name], _cell(env, name)
        episode = asyncio.run(cell.play(seed, repeat=arm.repeat))
        evidence = episode.evidence()
        played, problem, suspects = (
            figures.played_plan(evidence),
            evidence.problem,
            evidence.suspects,
        )
        if not (played and problem and suspects):
            raise RuntimeError(f"{env}, {name}, seed {seed}: {evidence.faults}")
        case = figures.Case(shared_oracle(problem), suspects, played)
        wanted = (
            *_FIGURES,
            *[figures.free_favour, figures.favour_cost] * figures.offers_favours(problem, suspects),
        )
        measured = figures.Figures(
            spans={figure.__name__: figure(case) for figure in wanted},
            unilateral_regret={
                agent: figures.unilateral_regret(case, agent).value / MICRO
                for agent in (problem.agents if arm.rivals else ())
            },
        )
        seen = {"faults": evidence.faults, "lost": lost_in(evidence)}
        finding = Finding(agents=evidence.team, suspects=suspects, figures=measured, **seen)
        if arm.rivals:
            finding = solve(Request(episode, SETTINGS, cell.judge, finding)).finding
        decoys = (
            measure_decoys(evidence, seed, SETTINGS.solver_limit)
            if arm.decoys and not spare
            else []
        )
        found = Found(finding=finding, decoys=decoys)
        write_atomic(_path(scratch, env, name, seed), found.model_dump_json())


def play(scratch: Path, envs: Iterable[str], seeds: Mapping[str, range], workers: int) -> None:
    """Whatever the scratch folder still lacks of these arms' seeds."""
    jobs = []
    for env in envs:
        for place, seed in enumerate(max(seeds.values(), key=len)):
            arms = (arm for arm in seeds if seed in seeds[arm])
            if due := [arm for arm in arms if not _path(scratch, env, arm, seed).exists()]:
                jobs.append((scratch, env, seed, due, place >= WITH_DECOYS))
    with ProcessPoolExecutor(workers) as pool:
        for done, _ in enumerate(pool.map(_play, jobs), 1):
            if done % 100 == 0:
                print(f"{done} of {len(jobs)} tasks played", file=sys.stderr)


def load(scratch: Path, env: str, arm: str, seeds: range) -> dict[int, Found]:
    return {s: Found.model_validate_json(_path(scratch, env, arm, s).read_bytes()) for s in seeds}
