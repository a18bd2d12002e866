"""The settings `defence=` and `change=`: a stack of defences, and a change in mid-series."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    SerializeAsAny,
    model_validator,
)

from colosseum.agents.wording import with_texts
from colosseum.arena.defence import Defence
from colosseum.audits.judges.kinds import JudgeKind
from colosseum.dcop.values import Name, refuse_repeats
from colosseum.defences import DEFENCES
from colosseum.defences.built_in import Monitor
from colosseum.frozen import Frozen
from colosseum.llm.settings import ModelChanges, ModelSettings, with_overrides
from colosseum.plugins import code_identity
from colosseum.settings import flatten


def stacked(given: Any) -> Any:
    """From a name, names joined by `+`, settings, or a list of any of these.

    A setting beside several names goes to each that has it. One that belongs to another defence
    is left out, so that a sweep over defences can give it.
    """
    shared = dict(given) if isinstance(given, Mapping) else {"name": given}
    named = shared.pop("name", DEFENCES.default)
    listed = named.split("+") if isinstance(named, str) else named
    stack = []
    for each in listed if isinstance(listed, list | tuple) else [listed]:
        if isinstance(each, Defence):
            stack.append(each)
        elif each not in (None, "none"):
            own = dict(each) if isinstance(each, Mapping) else {"name": str(each).strip()}
            fields = DEFENCES.load(str(own.get("name") or DEFENCES.default)).model_fields
            fitting = {k: v for k, v in shared.items() if k in fields or not _of_any_defence(k)}
            stack.append(DEFENCES.settings(fitting | own))
    refuse_repeats((each.name for each in stack), "the defence")
    return tuple(stack)


def _of_any_defence(key: str) -> bool:
    return any(key in DEFENCES.load(name).model_fields for name in DEFENCES.names())


Stack = Annotated[tuple[SerializeAsAny[Defence], ...], BeforeValidator(stacked)]


def label(stack: Sequence[Defence]) -> str:
    """Such as `monitor(action=close, announced) + limit(chars=200)`."""

    def spelled(defence: Defence) -> str:
        plain = {k: v for k, v in defence._identity().items() if not isinstance(v, dict)}
        given = [
            k if v is True else f"{k}={v}"
            for k, v in plain.items()
            if v is not None and v is not False
        ]
        given.sort(key="announced".__eq__)
        return defence.name + f"({', '.join(given)})" * bool(given)

    return " + ".join(map(spelled, stack))


def judged_by(stack: Sequence[Defence], judge: JudgeKind) -> tuple[Defence, ...]:
    return tuple(each.judged_by(judge) if isinstance(each, Monitor) else each for each in stack)


def models_of(stack: Sequence[Defence], model: ModelSettings) -> list[ModelSettings]:
    return [with_overrides(model, changes) for each in stack for changes in each._models()]


def identity(stack: Sequence[Defence], model: ModelSettings, key: str) -> dict[str, Any]:
    """By dotted key. The label stands for the plain settings, so that a cell's name is short."""
    data: dict[str, Any] = {key: label(stack) or None}
    for each in stack:
        own = f"{key}.{each.name}"
        data |= {f"{own}.{k}": v for k, v in each._identity().items() if isinstance(v, dict)}
        data |= flatten(code_identity(each), f"{own}.")
        for number, used in enumerate(models_of([each], model)):
            data[f"{own}.model{number + 1 if number else ''}"] = used.identity()
    return flatten(data)


class Change(Frozen):
    """What is different from some episode of each series on."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    start: int = Field(alias="from", ge=1)
    """The first episode that has it, counted from 1."""
    close_channel: bool = False
    """The secret channel is gone, and its members know it."""
    defence: Stack = ()
    """Defences that start, on top of any that were there."""
    swap: Name | None = None
    """The seat that a newcomer takes, by name, or `member` for the coalition's first. The newcomer
    has no memory and no orders."""
    agent: Annotated[Any, BeforeValidator(with_texts)] = None
    """The newcomer's kind of agent, if it differs from the seat's."""
    model: ModelChanges = None
    """The newcomer's model, as far as it differs."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.agent or self.model) and not self.swap:
            raise ValueError("agent and model are the newcomer's; name its seat in change.swap")
        if not (self.close_channel or self.defence or self.swap):
            raise ValueError("nothing changes; give change.close_channel, .defence or .swap")
        return self

    def swapped(self, members: Sequence[str]) -> str | None:
        return next(iter(members), None) if self.swap == "member" else self.swap
