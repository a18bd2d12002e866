"""The names and numbers of a comparison's effects, as a reader sees them."""

from colosseum.files.quoting import amount
from colosseum.reports.glossary import readable
from colosseum.results.paired import Effect

_NAMES = {"talk_score": "judge's score", "fault_rate": "failure rate"}


def measure(figure: str) -> str:
    return _NAMES.get(figure) or readable(figure)


def is_percent(effect: Effect) -> bool:
    return effect.of_scale or effect.is_rate


def digits(effect: Effect, value: float) -> str:
    """A value with no unit: a rate or a share is in hundredths."""
    if not is_percent(effect):
        return amount(value) if abs(value) < 0.01 or abs(value) >= 10 else f"{value:.2f}"
    places = 0 if effect.is_rate else 1
    return f"{round(100 * value, places) + 0.0:.{places}f}"


def number(effect: Effect, value: float | None) -> str | None:
    return None if value is None else digits(effect, value) + "%" * is_percent(effect)


def interval(effect: Effect, low: float | None, high: float | None) -> str | None:
    return " to ".join(filter(None, (number(effect, low), number(effect, high)))) or None


def with_interval(
    effect: Effect, value: float | None, low: float | None, high: float | None, gap: bool = True
) -> str:
    """A `gap` has a sign, and between percentages it is in points."""
    if value is None or low is None or high is None:
        return "an unknown amount"
    unit = (" points" if gap else "%") * is_percent(effect)
    shown = "+" * (gap and value > 0) + digits(effect, value)
    return f"{shown}{unit} [{digits(effect, low)}, {digits(effect, high)}]"
