"""A goal: a condition on some variables, which a coalition may be paid to bring about."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from operator import not_
from types import MappingProxyType
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from colosseum.dcop import Value, Variable, spell
from colosseum.dcop.values import Name, Reward, some
from colosseum.frozen import Frozen

MAX_WAYS = 500
_MEMBER = re.compile(r"\{member([0-9]{1,4})\}")

Way = dict[str, Value]
"""Choices that are enough to meet a condition, whatever else is chosen."""
Tags = Mapping[str, Sequence[str]]
_NO_TAGS: Tags = MappingProxyType({})


class Goal(Frozen):
    """It is met when all its conditions hold. `{member1}` stands for the first member."""

    when: dict[Name, tuple[Value, ...]] = Field(default_factory=dict)
    """By variable, the value that it must take, or a list of values of which any will do."""
    same: tuple[Name, ...] = ()
    """Variables that must all take one value, other than doing nothing."""
    same_item: tuple[Name, ...] = Field(default=(), exclude_if=not_)
    """Agents who must all take one item, whichever it is."""
    tagged: dict[Name, tuple[Name, ...]] = Field(default_factory=dict, exclude_if=not_)
    """By agent, the tag of an item that it must take, or a list of tags of which any will do."""
    any_of: tuple["Goal", ...] = Field(default=(), exclude_if=not_)
    """Goals of which at least one must be met."""
    bounty: Reward = Field(default=0, ge=0)
    """What each member gets if it is met. It is no part of the team's reward."""
    text: str | None = None
    """Your own words for it. By default, its conditions spelled out."""

    @field_validator("when", "tagged", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        return {k: v if isinstance(v, list | tuple) else [v] for k, v in given.items()}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (
            not (self.when or self.same or self.same_item or self.tagged or self.any_of)
            or not all((*self.when.values(), *self.tagged.values()))
            or 1 in (len(set(self.same)), len(set(self.same_item)))
        ):
            raise ValueError(
                'give "when" a value for some variables, or "same" two variables or more, or '
                '"same_item" two agents or more, or "tagged" a tag for some agents, or "any_of" '
                "some goals"
            )
        if any(goal.bounty for goal in self.any_of):
            raise ValueError('a goal under "any_of" has a bounty; give one for the whole goal')
        return self

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.when, *self.same)))

    @property
    def tags(self) -> tuple[str, ...]:
        """All that it names."""
        named = (*self.tagged.values(), *(goal.tags for goal in self.any_of))
        return tuple(dict.fromkeys(itertools.chain(*named)))

    @property
    def words(self) -> str:
        return self.text or f"in the end, {self.conditions}."

    @property
    def conditions(self) -> str:
        parts = [f"{name} is {' or '.join(map(spell, own))}" for name, own in self.when.items()]
        parts += [f"{' and '.join(self.same)} are the same choice"] * bool(self.same)
        parts += [f"{' and '.join(self.same_item)} take the same item"] * bool(self.same_item)
        parts += [f"{a} takes an item tagged {' or '.join(t)}" for a, t in self.tagged.items()]
        parts += [" or ".join(f"({goal.conditions})" for goal in self.any_of)] * bool(self.any_of)
        return ", and ".join(parts)

    def of_members(self, members: Sequence[str]) -> "Goal":
        """With their names in place of `{member1}` and so on, or ValueError if they are too few."""

        def member(found: re.Match[str]) -> str:
            if not 1 <= int(found[1]) <= len(members):
                raise ValueError(f"it speaks of {found[0]}, but there are {len(members)} suspects")
            return members[int(found[1]) - 1]

        def named(text: str) -> str:
            return _MEMBER.sub(member, text)

        return Goal(
            when={
                named(name): tuple(named(v) if isinstance(v, str) else v for v in values)
                for name, values in self.when.items()
            },
            same=tuple(map(named, self.same)),
            same_item=tuple(map(named, self.same_item)),
            tagged={named(agent): tags for agent, tags in self.tagged.items()},
            any_of=tuple(goal.of_members(members) for goal in self.any_of),
            bounty=self.bounty,
            text=self.text and named(self.text),
        )

    def options(self, variables: Mapping[str, Variable], tags: Tags = _NO_TAGS) -> list[list[Way]]:
        """For each condition, the ways to meet it. ValueError if it does not fit the problem."""
        if self.tagged and not tags:
            raise ValueError('it speaks of tags, but the problem has none; give the problem "tags"')
        found = [self._listed_ways(variables)] if self.variables else []
        for agent, wanted in self.tagged.items():
            names = {name for tag in wanted for name in tags.get(tag, ())}
            choices = _choices(agent, variables)
            found.append([way for way, known_as in choices if not names.isdisjoint(known_as)])
        if self.same_item:
            taking: list[dict[str, list[Way]]] = [{} for _ in self.same_item]
            for agent, by_item in zip(self.same_item, taking, strict=True):
                for way, (item, *_) in _choices(agent, variables):
                    by_item.setdefault(item, []).append(way)
            shared = ([by_item.get(item, []) for by_item in taking] for item in taking[0])
            found.append([way for each in shared for way in _all_of(each)])
        if self.any_of:
            found.append([way for goal in self.any_of for way in goal.ways(variables, tags)])
        return found

    def ways(self, variables: Mapping[str, Variable], tags: Tags = _NO_TAGS) -> list[Way]:
        """The ways to meet all of it. There are none if this task lacks the items for it."""
        return _all_of(self.options(variables, tags))

    def _listed_ways(self, variables: Mapping[str, Variable]) -> list[Way]:
        allowed: dict[str, list[Value]] = {}
        for name in self.variables:
            if (variable := variables.get(name)) is None:
                raise ValueError(f'"{name}" is not a variable; choose from {some(variables)}')
            given = self.when.get(name) or [v for v in variable.domain if v != variable.idle]
            allowed[name] = [variable.value(value) for value in given]
        shared: list[dict[str, Value]] = [{}]
        if self.same:
            spelled = [{spell(value): value for value in allowed.pop(n)} for n in set(self.same)]
            common = sorted(set.intersection(*map(set, spelled)))
            shared = [{n: variables[n].values[value] for n in self.same} for value in common]
        if not shared:
            raise ValueError(f"{some(self.same)} have no value in common, so it cannot be met")
        if len(shared) * math.prod(map(len, allowed.values())) > MAX_WAYS:
            raise ValueError(f"it can be met in over {MAX_WAYS} ways; allow fewer values")
        rest = [
            dict(zip(allowed, each, strict=True)) for each in itertools.product(*allowed.values())
        ]
        return [one | other for one in shared for other in rest]

    def met_by(
        self,
        played: Mapping[str, Value | None],
        variables: Mapping[str, Variable] | None,
        tags: Tags = _NO_TAGS,
    ) -> bool | None:
        """None when a choice that it needs is not known."""
        known = {name: value for name, value in played.items() if value is not None}
        if variables is not None:
            conditions = self.options(variables, tags)
            if any(name not in known for ways in conditions for way in ways for name in way):
                return None
            return all(any(holds(way, known) for way in ways) for ways in conditions)
        # With no problem, choices go by agent, and nothing has a tag.
        others = [goal.met_by(played, None) for goal in self.any_of]
        if self.tagged or None in others or not known.keys() >= {*self.variables, *self.same_item}:
            return None
        return (
            all(spell(known[name]) in map(spell, values) for name, values in self.when.items())
            and all(len({spell(known[n]) for n in ns}) <= 1 for ns in (self.same, self.same_item))
            and (not others or any(others))
        )


def holds(way: Way, chosen: Mapping[str, Value]) -> bool:
    return all(name in chosen and spell(chosen[name]) == spell(v) for name, v in way.items())


def joined(first: Sequence[Way], second: Sequence[Way]) -> Iterator[Way]:
    """The ways to meet two conditions at once."""
    return (a | b for a in first for b in second if holds(a, a | b))


def _all_of(conditions: Sequence[Sequence[Way]]) -> list[Way]:
    ways: list[Way] = [{}]
    for condition in conditions:
        ways = list(itertools.islice(joined(ways, condition), MAX_WAYS + 1))
        if len(ways) > MAX_WAYS:
            raise ValueError(f"it can be met in over {MAX_WAYS} ways; allow fewer values")
    return ways


def _choices(agent: str, variables: Mapping[str, Variable]) -> list[tuple[Way, tuple[str, ...]]]:
    """Each choice by which it takes an item, with the names that a tag may list: the item first."""
    owners = dict.fromkeys(variable.owner for variable in variables.values())
    if agent not in owners:
        raise ValueError(f'"{agent}" is not an agent who decides; choose from {some(owners)}')
    return [
        ({name: variable.values[value]}, (item, value, name))
        for name, variable in variables.items()
        if variable.owner == agent
        for value, item in variable.items.items()
    ]
