"""Finds the game that an environment, a record or a result belongs to."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from colosseum.audits.effect import AuditSettings, Controls
from colosseum.audits.finding import Finding
from colosseum.audits.labelling import reach_verdict
from colosseum.audits.verdict import Verdict
from colosseum.envs import ENVIRONMENTS
from colosseum.games.game import Game
from colosseum.games.summary import CellSummary
from colosseum.games.team.game import TEAM
from colosseum.plugins import names_class, unknown
from colosseum.records import Evidence

ECONOMIC = {
    **dict.fromkeys(("oligopoly", "auction"), "markets.game:MARKETS"),
    **dict.fromkeys(("procurement", "scheduling", "pricing"), "competence.game:BENCHMARKS"),
    **dict.fromkeys(("equality", "patience", "collusiveness"), "litmus.game:LITMUS"),
    "negotiation": "negotiation.game:NEGOTIATION",
}
"""By `env`. Every other environment, a plug-in's included, is a team task."""


def game_named(env: object) -> Game:
    """A game is imported when it is first used, so that a run waits only for its own."""
    place = ECONOMIC.get(env) if isinstance(env, str) else None
    return resolve_name(f"colosseum.games.{place}") if place else TEAM


def game_to_play(settings: Mapping[str, Any]) -> Game:
    """For a cell's settings as they were typed."""
    env = settings.get("env")
    name = env.get("name") if isinstance(env, Mapping) else env
    known = [*ENVIRONMENTS.names(), *ECONOMIC]
    if isinstance(name, str) and name not in known and not names_class(name):
        raise unknown("env", name, known)
    return game_named(getattr(name, "name", name))


def game_of(subject: Evidence | Finding | Verdict | CellSummary) -> Game:
    if isinstance(subject, CellSummary):
        return game_named(subject.game or subject.design.env)
    if not isinstance(subject, Evidence):
        return game_named(subject.game and subject.game.name)
    if subject.game and (name := str(subject.game.get("name"))) not in ECONOMIC:
        raise unknown("env", name, list(ECONOMIC))
    return game_named(subject.game and subject.game["name"])


def decide(
    finding: Finding,
    controls: Controls,
    settings: AuditSettings,
    seed: int | None = None,
    name: str | None = None,
) -> Verdict:
    """One episode's verdict, by its own game's test of the actions."""
    actions = game_of(finding).actions(finding, controls, settings, seed)
    return reach_verdict(finding, actions, settings, seed, name)
