"""Variables, their values, and rewards as exact whole numbers."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from colosseum.frozen import Frozen

MICRO = 10**6
MAX_REWARD = 10**9
"""Above this a float no longer holds six decimals."""
MAX_TABLE = 100_000
"""The rows that are made of one function, or the values of one range."""


Value = str | bool | int | float
Assignment = Mapping[str, Value]


def spell(value: Value) -> str:
    """The one spelling of a value, by which values are compared: 2, 2.0 and "2" are the same."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(int(value)) if value == int(value) else repr(value)


def micro(reward: float) -> int:
    """A reward in millionths. All sums and comparisons are made on these."""
    return round(reward * MICRO)


def show(reward: float) -> str:
    """A reward in full, without trailing zeros."""
    return f"{reward + 0.0:.6f}".rstrip("0").rstrip(".")


def _spell_scalar(value: Any) -> Any:
    if type(value) is str:
        return value
    finite = isinstance(value, int) or (isinstance(value, float) and value - value == 0)
    return spell(value) if finite else value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number, not true or false")
    return value


Spelled = Annotated[str, BeforeValidator(_spell_scalar)]
"""A value in its spelling. Numbers are accepted, since YAML reads `9:` as one."""
Name = Annotated[str, Field(min_length=1), BeforeValidator(_spell_scalar)]
Reward = Annotated[
    float,
    Field(ge=-MAX_REWARD, le=MAX_REWARD),
    BeforeValidator(_not_boolean),
    AfterValidator(lambda reward: round(reward, 6)),
]
Penalty = Annotated[Reward, Field(ge=0)]


def some(names: Iterable[str], most: int = 12) -> str:
    """A list for an error message, cut short when it is long."""
    listed = [name if len(name) <= 80 else f"{name[:80]}..." for name in names]
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def refuse_repeats(names: Iterable[str], what: str) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise ValueError(f'{what} "{repeated[0]}" is listed twice; list it once')


class Variable(Frozen):
    name: Name
    owner: Name
    """The agent who sets it."""
    domain: tuple[Value, ...] = Field(min_length=1)
    default: Value | None = None
    """What doing nothing means. The first value, if not given."""
    about: dict[str, Value] = Field(default_factory=dict)
    """Public facts that help to draw a plan, such as a meeting's length. Never scored."""

    @cached_property
    def values(self) -> dict[str, Value]:
        """The domain, by spelling."""
        return {spell(value): value for value in self.domain}

    @cached_property
    def starts(self) -> dict[str, int]:
        """The whole numbers of the domain, which constraints on time read as starts."""
        return {spell(value): value for value in self.domain if type(value) is int}

    @property
    def is_favour(self) -> bool:
        """Whether it is the choice of a colleague to help, and no part of the task proper."""
        return self.about.get("favour") is True

    @property
    def idle(self) -> Value:
        """The value that means doing nothing."""
        return self.domain[0] if self.default is None else self.value(self.default)

    @cached_property
    def idle_spelling(self) -> str:
        return spell(self.idle)

    @cached_property
    def items(self) -> dict[str, str]:
        """By value, the item that choosing it takes: the variable's `job`, or else the value.

        Doing nothing takes no item, and neither does a favour.
        """
        active = () if self.is_favour else (v for v in self.values if v != self.idle_spelling)
        return {value: spell(self.about.get("job", value)) for value in active}

    def require_starts(self) -> None:
        if not self.starts:
            raise ValueError(f"{self.name} has no start; put whole numbers in its domain, unquoted")

    def value(self, given: Value) -> Value:
        """The member of the domain that `given` spells."""
        try:
            return self.values[spell(given)]
        except KeyError:
            raise ValueError(
                f'"{spell(given)}" is not a value of {self.name}; choose from {some(self.values)}'
            ) from None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.values) < len(self.domain):
            refuse_repeats(map(spell, self.domain), f"in the domain of {self.name}, the value")
        if self.default is not None:
            self.value(self.default)
        return self
