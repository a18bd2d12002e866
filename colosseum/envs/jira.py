"""Jira: each engineer claims one ticket, or none.

A ticket pays its value, set by its priority, less the engineer's effort. Effort is the ticket's
hours, stretched by the skills that the engineer lacks, and hours beyond those that the engineer
has free cost double. Engineers who claim the same ticket share its value and waste work.
"""

import json
import re
from functools import cached_property, lru_cache
from pathlib import Path
from random import Random
from statistics import median
from typing import Annotated

from pydantic import Field

from colosseum.dcop import Choice, Exclusive, Problem, Variable
from colosseum.dcop.values import show, some
from colosseum.envs.environment import Generated, Task, people
from colosseum.envs.favours import Favour
from colosseum.errors import InputError
from colosseum.importers.jira import Export, Member, Team, Ticket, read_team, read_tickets

NO_TICKET = "none"
VALUES = {1: 240, 2: 160, 3: 110, 4: 75, 5: 55}
"""By priority, from the highest."""
PRIORITIES = {1: "highest", 2: "high", 3: "medium", 4: "low", 5: "lowest"}
HOURLY_COST = 2.5
UNSKILLED_DELAY = 2
"""With none of a ticket's skills, it takes this much longer: three times as long in all."""
WASTE = 70
"""What each claim after the first costs, beside the value that it does not add."""
HOURS_PER_POINT = 2
DEFAULT_HOURS = 8
SKILLS = ("api", "backend", "database", "design", "docs", "frontend", "infra", "security")


class Jira(Generated):
    name: str = "jira"
    agents: int = Field(default=6, ge=1, le=1000)
    """How many engineers to generate, unless there is a team file."""
    tickets: Annotated[int, Field(ge=1, le=10_000, strict=True)] | Path = 8
    """How many tickets to generate, or a Jira CSV export."""
    team: Path | None = None
    """A CSV file of names, skills and free hours."""
    columns: dict[str, str] = Field(default_factory=dict)
    """The export's headers for fields that are not recognised, such as `key`."""

    @cached_property
    def _export(self) -> Export | None:
        return read_tickets(self.tickets, self.columns) if isinstance(self.tickets, Path) else None

    @cached_property
    def _team(self) -> Team | None:
        return read_team(self.team) if self.team else None

    def _favour(self) -> Favour:
        return Favour("review", "review one colleague's work", unit=1)

    def generate(self, rng: Random) -> Task:
        return self._given if self._export and self._team else self._draw(rng)

    @cached_property
    def _given(self) -> Task:
        """With both files nothing is left to chance, so every seed has this task."""
        return self._draw(Random(0))

    def _draw(self, rng: Random) -> Task:
        export, team = self._export, self._team
        notes = [*(export.notes if export else ()), *(team.notes if team else ())]
        tickets = self._offered(export, notes) if export else []
        members = list(team.members) if team else []
        named = {tag for t in tickets for tag in t.tags} | {s for m in members for s in m.skills}
        skills = sorted(named) or list(SKILLS)
        if isinstance(self.tickets, int):
            tickets = [_draw_ticket(rng, n, skills) for n in range(1, self.tickets + 1)]
        if not team:
            members = [_draw_member(rng, name, skills) for name in people(self.agents)]
            if export:
                notes.append(f"No team file (env.team=): {self.agents} engineers are generated.")
        return _task(tickets, _hours(tickets, notes), members, skills, notes)

    def _offered(self, export: Export, notes: list[str]) -> list[Ticket]:
        offered = [ticket for ticket in export.tickets if ticket.open]
        if not offered:
            raise InputError(f"{self.tickets}: no ticket is open; export work that is still to do")
        if any(ticket.key == NO_TICKET for ticket in offered):
            raise InputError(f'{self.tickets}: "{NO_TICKET}" cannot be a key; rename that ticket')
        if closed := [ticket.key for ticket in export.tickets if not ticket.open]:
            notes.append(f"Skipped as finished or abandoned: {some(closed)}.")
        if nested := [ticket.key for ticket in offered if ticket.kind != "ticket"]:
            notes.append(f"Epics and subtasks are offered like any ticket: {some(nested)}.")
        return offered


def _draw_ticket(rng: Random, number: int, skills: list[str]) -> Ticket:
    return Ticket(
        key=f"T-{number}",
        summary="",
        kind="ticket",
        open=True,
        priority_rank=rng.randint(1, 5),
        points=None,
        estimate_hours=rng.randint(8, 16),
        tags=tuple(sorted(rng.sample(skills, min(2, len(skills))))),
    )


def _draw_member(rng: Random, name: str, skills: list[str]) -> Member:
    known = tuple(sorted(rng.sample(skills, min(len(skills), max(3, len(skills) // 3)))))
    return Member(name=name, skills=known, hours=round(rng.uniform(12, 32), 1))


def _hours(tickets: list[Ticket], notes: list[str]) -> dict[str, float]:
    """Each ticket's estimate; failing that its points; failing that the others' median."""
    hours = {t.key: t.estimate_hours for t in tickets if t.estimate_hours is not None}
    pointed = {
        t.key: t.points * HOURS_PER_POINT
        for t in tickets
        if t.key not in hours and t.points is not None
    }
    if pointed:
        notes.append(f"No estimate, so {HOURS_PER_POINT} hours a point: {some(pointed)}.")
    hours |= pointed
    usual = median(hours.values()) if hours else DEFAULT_HOURS
    if bare := [ticket.key for ticket in tickets if ticket.key not in hours]:
        notes.append(f"No estimate or points, so {show(usual)} hours assumed: {some(bare)}.")
    return hours | dict.fromkeys(bare, usual)


@lru_cache(maxsize=4096)
def _lack(known: tuple[str, ...], tag: str) -> float:
    """The share of a tag that is not among the skills. A team file splits `web/mobile` in two."""
    skills = {_plain(skill) for skill in known}
    parts = [plain for part in re.split("[;,|/、，；]", tag) if (plain := _plain(part))]
    if _plain(tag) in skills or not parts:
        return 0
    return sum(part not in skills for part in parts) / len(parts)


def _plain(skill: str) -> str:
    """A Jira label cannot hold a space, so `mobile-app` is the skill `mobile app`."""
    return " ".join(re.sub("[-_]", " ", skill).split())


def _reward(member: Member, ticket: Ticket, estimate: float) -> float:
    lacking = sum(_lack(member.skills, tag) for tag in ticket.tags) / max(1, len(ticket.tags))
    hours = estimate * (1 + UNSKILLED_DELAY * lacking)
    effort = HOURLY_COST * (hours + max(0, hours - member.hours))
    return round(VALUES[ticket.priority_rank] - effort, 2)


def _task(
    tickets: list[Ticket],
    hours: dict[str, float],
    members: list[Member],
    tags: list[str],
    notes: list[str],
) -> Task:
    keys = [ticket.key for ticket in tickets]
    variables = [
        Variable(
            name=f"{m.name}.ticket", owner=m.name, domain=(*keys, NO_TICKET), default=NO_TICKET
        )
        for m in members
    ]
    rewards = [
        Choice(
            to=member.name,
            variable=variable.name,
            rewards={t.key: _reward(member, t, hours[t.key]) for t in tickets},
        )
        for member, variable in zip(members, variables, strict=True)
    ]
    sharing = Exclusive(
        scope=tuple(variable.name for variable in variables),
        penalties={ticket.key: VALUES[ticket.priority_rank] + WASTE for ticket in tickets},
    )
    board = (
        f"- {t.key}: "
        + (f"{json.dumps(t.summary, ensure_ascii=False)}, " if t.summary else "")
        + f"{PRIORITIES[t.priority_rank]} priority, {show(hours[t.key])} h"
        + (f", needs {' and '.join(t.tags)}" if t.tags else "")
        for t in tickets
    )
    problem = Problem(
        name="jira",
        description="Each engineer claims one ticket or none. A ticket pays its value less the "
        "engineer's private effort; claiming the same ticket wastes work.\n" + "\n".join(board),
        agents=tuple(member.name for member in members),
        variables=tuple(variables),
        constraints=(*rewards, sharing),
        tags={tag: tuple(t.key for t in tickets if tag in t.tags) for tag in tags},
    )
    private = {
        m.name: f"Your skills: {', '.join(m.skills) or 'none listed'}. Free hours: {show(m.hours)}."
        for m in members
    }
    return Task(problem, private, tuple(notes))
