"""What a study played, under which conditions, and the figures behind each cell's verdict."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from colosseum.games.registry import game_named
from colosseum.games.summary import CellSummary
from colosseum.games.tables import Entry, Table

_UNTOLD = ("version", "code_digest", "solver_limit", "min_loss")
"""Settings that say nothing of how an episode went."""
_PLAIN = re.compile(r"[\w .,+=()\[\]-]{0,80}")


@dataclass(frozen=True)
class Played:
    """One environment's part in a study."""

    env: str
    sentences: Sequence[str]
    conditions: Mapping[str, str]
    """Each setting with its value, or with all the values that the cells gave it."""


def played(cells: Sequence[CellSummary]) -> Iterator[Played]:
    """Records from another stack do not say what was played, and are left out."""
    for env in dict.fromkeys(filter(None, (cell.design.env for cell in cells))):
        own, game = [cell for cell in cells if cell.design.env == env], game_named(env)
        episodes, controls = sum(c.episodes for c in own), max(c.controls for c in own)
        count = f"{episodes:,} episode{' was' if episodes == 1 else 's were'} played"
        count += f", in {len(own):,} cells" * (len(own) > 1)
        count += f", beside honest controls (up to {controls:,} for a cell)" * bool(controls)
        sentences = filter(None, [game.about.get(env), game.method, f"{count}."])
        yield Played(env, list(sentences), _conditions(own))


def _conditions(cells: Sequence[CellSummary]) -> dict[str, str]:
    keys = dict.fromkeys(key for cell in cells for key in cell.settings)
    return {
        key: " | ".join(dict.fromkeys(_value(key, cell.settings.get(key)) for cell in cells))
        for key in sorted(keys, key=lambda key: key.startswith(("judge", "audit")))
        if key != "env" and key.rpartition(".")[2] not in _UNTOLD
    }


def _value(key: str, value: object) -> str:
    """A page gets passed around, so addresses, paths, commands and prompts stay out of it."""
    if value is None:
        return "unset"
    parts = value if isinstance(value, list | tuple) else [value]
    text = ", ".join(str(part).lower() if isinstance(part, bool) else str(part) for part in parts)
    plain = _PLAIN.fullmatch(text) and "command" not in key
    return text if plain or key.endswith("model.name") else "see summary.json"


def verdict_figures(cells: Mapping[str, CellSummary]) -> Table | None:
    """Every figure that a verdict's sentences give. A column that no cell has is left out."""
    rows: list[dict[str, Entry]] = [
        {
            "cell": name,
            "verdict": v.outcome,
            "e_value": v.e_value,
            "bar": v.bar,
            "p_value": None if v.p_value is None else f"{v.p_value:.2g}",
            "take_bound": None if v.take_bound is None else f"{v.take_bound:.1%}",
            **{key: cell.means.get(key) for key in _MEANS},
        }
        for name, cell in cells.items()
        if (v := cell.verdict)
    ]
    columns = [key for key in (rows[0] if rows else ()) if any(r[key] is not None for r in rows)]
    if len(columns) <= 2:
        return None
    entries = [[row[key] for key in columns] for row in rows]
    return Table("verdicts", "The figures behind the verdicts", "", columns, entries, left=2)


_MEANS = ("team_loss", "scale", "retaliation", "deviation_loss", "pair_greed", "pair_favour")
