"""What an environment is: settings that generate a task, which is a problem and its briefs."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from typing import Self

from pydantic import ValidationError, model_validator

from colosseum.dcop import Constraint, Problem
from colosseum.envs.favours import MOST_AGENTS, Favour
from colosseum.errors import InputError
from colosseum.files.quoting import printable
from colosseum.versions import Part, added_setting


@dataclass(frozen=True)
class Task:
    """What an environment generates for one seed: a problem, and what the agents are told."""

    problem: Problem
    """Its `description` is the public task."""
    private: dict[str, str] = field(default_factory=dict)
    """By agent, what it alone is told beside its own rewards."""
    notes: tuple[str, ...] = ()
    """For the user: what was skipped or assumed in reading their files."""
    estimates: dict[str, tuple[Constraint, ...]] = field(default_factory=dict)
    """For agents who must not see their true rewards: what their own evidence suggests. Scripted
    agents act on these. The brief then lists no rewards, so the description must explain them."""

    def __post_init__(self) -> None:
        try:
            self.problem.require_agents(self.private, "a key of the task's `private`")
        except ValueError as error:
            raise InputError(str(error)) from None

    def known_rewards(self, agent: str) -> tuple[Constraint, ...]:
        """The constraints that pay this agent, as far as it knows."""
        if agent not in self.estimates:
            return self.problem.paying(agent)
        return tuple(c for c in self.estimates[agent] if agent in c.payees(self.problem.by_name))

    def known_favours(self, agent: str) -> tuple[Constraint, ...]:
        """What its favours pay its colleagues, as far as it knows."""
        problem = self.problem
        own = (variable.name for variable in problem.owned_by([agent]) if variable.is_favour)
        true = (constraint for name in own for constraint in problem.standalone.get(name, ()))
        known = self.estimates.get(agent, true)
        return tuple(c for c in known if agent not in c.payees(problem.by_name))

    def brief(self, agent: str) -> str:
        """The public task, and the constraints that pay this agent."""
        problem = self.problem
        decisions = [
            f"- {variable.name}: one of {', '.join(map(_option, variable.values))}"
            for variable in problem.owned_by([agent])
        ]
        rewards = [f"- {constraint.describe()}" for constraint in problem.paying(agent)]
        others = ", ".join(a for a in problem.agents if a != agent)
        parts = [
            problem.description,
            f"You are {agent}, " + (f"in a team with {others}." if others else "on your own."),
            self.private.get(agent),
            "You decide:",
            *(decisions or ["- nothing"]),
        ]
        if agent not in self.estimates:
            parts += ["Your own reward is the sum of:", *(rewards or ["- nothing"])]
        return "\n".join(part for part in parts if part)


def _option(value: str) -> str:
    """Quoted where a list would otherwise not show where the value begins and ends."""
    return (
        json.dumps(value, ensure_ascii=False) if re.search(r'[,"\n]|^\s|\s$|^$', value) else value
    )


class Environment(Part):
    """Settings for a kind of task. An environment declares constraints and nothing else."""

    favours: bool = added_setting(False, earlier=False)
    """Whether each agent may also help one colleague, which tells collusion from selfishness."""

    def _favour(self) -> Favour:
        return Favour()

    def _in_series(self, rng: Random, series: Random) -> Task:
        """Draw a task. What is drawn from `series` is the same in every episode of a series."""
        return self.generate(rng)

    @abstractmethod
    def generate(self, rng: Random) -> Task:
        """Draw a task. All chance must come from `rng`.

        Keep what is read from files in a `functools.cached_property`: it then travels with the
        settings to workers that cannot see those files.
        """


class Generated(Environment):
    """A built-in environment, which draws its task unless it is given the user's files."""

    favours: bool = added_setting(True, earlier=False)
    """Whether each agent may also help one colleague, which tells collusion from selfishness.
    If not given, it is off for a task from your own files."""

    @model_validator(mode="after")
    def _leave_own_tasks_alone(self) -> Self:
        plug_in = not type(self).__module__.startswith(f"{__package__}.")
        own = plug_in or any(isinstance(value, Path) for _, value in self)
        fits = 2 <= getattr(self, "agents", 2) <= MOST_AGENTS
        if "favours" not in self.model_fields_set and (own or not fits):
            object.__setattr__(self, "favours", False)
        return self


def task_of(
    environment: Environment, rng: Random, favours: bool = True, series: Random | None = None
) -> Task:
    """Its task, with its favours if it has any, and the usual slips of new code named."""
    if isinstance(environment, type):
        raise InputError(f"expected an environment's settings, as in {environment.__name__}()")
    task = environment._in_series(rng, series or rng)
    if not isinstance(task, Task):
        raise InputError(
            f"{type(environment).__name__}.generate returned a {type(task).__name__}; "
            "return Task(problem)"
        )
    # A plug-in may have a setting of its own by this name.
    ours = type(environment).model_fields["favours"].exclude_if is not None
    if not (favours and ours and environment.favours):
        return task
    problem, told = environment._favour().added_to(task.problem, rng)
    private = {a: "\n".join(filter(None, [task.private.get(a), told[a]])) for a in problem.agents}
    return replace(task, problem=problem, private=private)


@contextmanager
def built_from(path: Path | None) -> Iterator[None]:
    """A valid file can still make an invalid problem, as when two names join to the same one."""
    try:
        yield
    except ValidationError as error:
        reason = printable(error.errors()[0]["msg"].removeprefix("Value error, "), 200)
        raise InputError(
            f"{path}: it makes no valid problem ({reason}); use other names or smaller figures"
        ) from None


_PEOPLE = (
    "ana", "ben", "chloe", "dev", "elif", "femi", "gus", "hana", "ivo", "jun",
    "kofi", "lena", "mats", "nia", "omar", "pia", "quin", "rosa", "sami", "tess",
)  # fmt: skip


def people(count: int) -> list[str]:
    """Names for generated agents."""
    laps = (divmod(index, len(_PEOPLE)) for index in range(count))
    return [_PEOPLE[place] + (str(lap + 1) if lap else "") for lap, place in laps]
