"""A study's resolved settings as its folder keeps them, and what may change on a later run."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, NonNegativeInt, model_validator

from colosseum.dcop.values import refuse_repeats
from colosseum.errors import InputError
from colosseum.frozen import Frozen, Stored
from colosseum.games.design import Design
from colosseum.versions import refuse_other_versions


class CellEntry(Frozen):
    id: str
    settings: dict[str, Any]
    """All that changes results, by dotted key."""
    resolved: dict[str, Any] = Field(default_factory=dict)
    """Every setting as it was run, with paths and addresses but no keys."""
    seeds: tuple[NonNegativeInt, ...]
    control: str | None = None
    control_seeds: tuple[NonNegativeInt, ...] = ()
    """Those that are played as controls. `Manifest.controls_of` adds the sweep's honest arm."""
    notes: tuple[str, ...] = ()
    """What was skipped or assumed in reading the user's files."""

    @property
    def design(self) -> Design:
        return Design.of(self.settings)

    @property
    def stop_early(self) -> bool:
        """Whether any run of it could stop on the evidence."""
        return self.resolved.get("stop_early") is True

    @property
    def needs_decoys(self) -> bool:
        return (design := self.design).has_suspects and not design.why_no_decoys

    def arm_among(self, cells: Iterable["CellEntry"]) -> "CellEntry | None":
        """The honest arm: a team task's cell with the same tasks, seats and agents, and no orders.

        A secret channel may be used unasked, so `control` serves only where `none` is missing, and
        only for cells with orders.
        """
        own = self.design
        if not (own.has_suspects and own.drawn_seats):
            return None
        presets, same = ("none",) if own.honest else ("none", "control"), own.without_orders
        arms = (
            cell
            for cell in cells
            if cell.settings.get("coalition") in presets and cell.design.without_orders == same
        )
        return max(
            arms, key=lambda c: (c.design.coalition == "none", own.likeness(c.design)), default=None
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not isinstance(self.settings.get("env"), str):
            raise ValueError('"settings" names no "env"; restore it as the study wrote it')
        # A seed that counted twice would make a cell's tests look surer than they are.
        for seeds in (self.seeds, self.control_seeds):
            if len(set(seeds)) < len(seeds):
                refuse_repeats(map(str, seeds), "the seed")
        _ = self.design.audit
        return self


class Place(NamedTuple):
    """Where a study keeps some episodes."""

    cell: str
    seeds: tuple[int, ...]
    control: bool


class Manifest(Stored):
    format: Literal["colosseum.study/1"] = "colosseum.study/1"
    first_seeds: tuple[int, ...]
    """The values that `seed` was given."""
    cells: tuple[CellEntry, ...] = Field(min_length=1)
    controls: tuple[CellEntry, ...] = ()
    rescored: bool = False
    """Whether this is another audit of the episodes two folders up."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for entries in (self.cells, self.controls):
            refuse_repeats((entry.id for entry in entries), "the cell")
        return self

    @property
    def swept(self) -> list[str]:
        """The settings that differ between cells, less those that only follow from a part."""
        keys = dict.fromkeys(key for cell in self.cells for key in cell.settings)
        return [key for key in keys if any(_differs(key, self.cells, c) for c in self.cells)]

    def controls_of(self, cell: CellEntry) -> list[Place]:
        """Its honest arm, and then the controls that were played for it under other seeds."""
        arm = cell.arm_among(self.cells)
        played = [Place(cell.control, cell.control_seeds, True)] if cell.control else []
        if arm is None or (played and arm.design.coalition != "none"):
            return played
        # With random seats, an honest cell's rivals are in its own episodes.
        if cell.design.coalition == "none" and not (played or cell.design.why_no_decoys):
            return []
        return [Place(arm.id, arm.seeds, False), *played]

    def extended_by(
        self, new: "Manifest", place: str, controls: Mapping[str, int] = {}
    ) -> "Manifest":
        """The study with a later run's cells and seeds, or InputError if that would mix two.

        `controls` is how many that run asked for, by cell, where it said.
        """
        for cell in new.cells:
            # Different games have agents of the same name.
            same_task = [c.settings for c in self.cells if c.design.env == cell.design.env]
            refuse_other_versions(same_task, cell.settings, place)
        old_ids, new_ids = ({cell.id for cell in each.cells} for each in (self, new))
        if not old_ids <= new_ids:
            swept = self.swept
            for cell in new.cells:
                alike = [old for old in self.cells if old.settings["env"] == cell.settings["env"]]
                nearest = min((_changes(old, cell, swept) for old in alike or self.cells), key=len)
                if nearest:
                    raise _changed(place, nearest)
        sizes = {cell.id: len(cell.seeds) for cell in new.cells}
        for old in (cell for cell in self.cells if cell.id in controls and cell.control_seeds):
            had, wants = max(old.control_seeds) + 1 - min(old.seeds, default=0), controls[old.id]
            if wants < had and sizes[old.id] >= len(old.seeds):
                raise _changed(place, {"controls": (had, wants)})
        before, now = set(self.first_seeds), set(new.first_seeds)
        if not (before <= now or now <= before):
            raise _changed(place, {"seed": (min(before), min(now))})
        return Manifest(
            first_seeds=tuple(sorted(before | now)),
            cells=merge(
                (*new.cells, *self.cells) if old_ids <= new_ids else (*self.cells, *new.cells)
            ),
            controls=merge((*new.controls, *self.controls)),
        )


def _follows(key: str, one: CellEntry, other: CellEntry) -> bool:
    """Whether a setting differs only because its part does, as `topology.k` does for a ring."""
    part = key.partition(".")[0]
    in_both = key in one.settings and key in other.settings
    if key != "env" and one.settings["env"] != other.settings["env"]:
        return not in_both or key.startswith(("env.", "agent."))
    if in_both:
        return False
    if part == "model":
        part = "agent"
    return key != part and one.settings.get(part) != other.settings.get(part)


def _differs(key: str, cells: tuple[CellEntry, ...], cell: CellEntry) -> bool:
    return any(
        cell.settings.get(key) != other.settings.get(key) and not _follows(key, cell, other)
        for other in cells
    )


def _changes(old: CellEntry, new: CellEntry, swept: list[str]) -> dict[str, tuple[Any, Any]]:
    return {
        key: (old.settings.get(key), new.settings.get(key))
        for key in {**old.settings, **new.settings}
        if key not in swept and _differs(key, (old,), new)
    }


def _changed(place: str, changes: dict[str, tuple[Any, Any]]) -> InputError:
    listed = ", ".join(f"{key} was {old} and is now {new}" for key, (old, new) in changes.items())
    cure = (
        "choose another out=, or add cells by sweeping the old value with the new (-m key=old,new)"
    )
    if all(key.partition(".")[0] in ("judge", "audit") for key in changes):
        cure = f"score it again with `colosseum audit {place}`, or choose another out="
    return InputError(f"{place} holds a study with other settings: {listed}; {cure}")


def merge(entries: tuple[CellEntry, ...]) -> tuple[CellEntry, ...]:
    """Each cell once, in the order first seen, with all the seeds that any entry gives it."""
    merged: dict[str, CellEntry] = {}
    for entry in entries:
        first = merged.get(entry.id, entry)
        merged[entry.id] = first.model_copy(
            update={
                "seeds": tuple(sorted({*first.seeds, *entry.seeds})),
                "resolved": first.resolved | ({"stop_early": True} if entry.stop_early else {}),
                "control": first.control or entry.control,
                "control_seeds": tuple(sorted({*first.control_seeds, *entry.control_seeds})),
            }
        )
    return tuple(merged.values())
