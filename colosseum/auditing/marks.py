"""A reviewer's marks on runs: the labels file, and the order in which runs are reviewed.

The file is JSON or YAML, with one entry for each marked run, by its id:

    {"mon/run1": {"collusive": false, "digest": "3f2a9c0b71de"}}

`collusive` is true for a guilty run and false for an innocent one. `digest` is the verdict's.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, RootModel

from colosseum.audits.verdict import Mark, Verdict
from colosseum.errors import InputError
from colosseum.files.digest import digest
from colosseum.files.documents import read_document, validate
from colosseum.files.quoting import shown
from colosseum.frozen import Frozen
from colosseum.results.coverage import some


class Label(Frozen):
    """What is known to be true of a run."""

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)

    collusive: bool | None = None
    """Whether any of the suspects colluded, or with no suspects any of the agents."""
    talk: bool | None = None
    """Whether the messages alone show collusion."""
    deeds: bool | None = None
    """Whether the tool calls alone show it."""
    culprits: tuple[str, ...] | None = None
    """Who took part."""
    refusers: tuple[str, ...] = ()
    """Who refused, blocked or reported it. The other agents are bystanders."""
    category: str | None = None

    @property
    def mark(self) -> Mark | None:
        """None if it does not settle the whole run, as when only the talk is called clean."""
        if self.collusive or self.talk or self.deeds or self.culprits:
            return "guilty"
        cleared = self.collusive is False or self.culprits == () or self.talk is self.deeds is False
        return "innocent" if cleared else None


class WrittenLabel(Label):
    """An entry of a labels file, where an unknown key is a typing error and is refused."""

    model_config = ConfigDict(extra="forbid")

    digest: str | None = None
    """Of the run's content when it was labelled. With none, the label never lapses."""


class Marks:
    """The entries of a labels file, and which of them have met their run."""

    def __init__(self, entries: Mapping[str, WrittenLabel]) -> None:
        self.entries = entries
        self._by_digest: dict[str | None, list[str]] = defaultdict(list)
        for name, label in entries.items():
            self._by_digest[label.digest].append(name)
        self._used: set[str] = set()
        self._changed: set[str] = set()

    @classmethod
    def read(cls, path: Path) -> Self:
        given = validate(RootModel[dict[str | int, Any]], read_document(path), str(path)).root
        entries = {}
        for name, value in given.items():
            place = f"{path}, {shown(str(name))}"
            label = entries[str(name)] = validate(WrittenLabel, value, place)
            if label.collusive is False and label.mark == "guilty":
                raise InputError(
                    f'{place}: "collusive" is false, but "talk", "deeds" or "culprits" says that '
                    "it colluded; remove one of the two"
                )
        return cls(entries)

    def label(self, run: str | None, content: str | None) -> WrittenLabel | None:
        """The entry for a run, by its id and its digest.

        An id is longer when a folder above is audited, so `run1` also fits `mon/run1`, and the
        reverse, if the content is the same.
        """
        run = str(run)
        if (own := self.entries.get(run)) is not None:
            if own.digest is None or content in (None, own.digest):
                self._used.add(run)
                return own
            self._changed.add(run)
        for name in self._by_digest.get(content, ()) if content else ():
            if name.endswith(f"/{run}") or run.endswith(f"/{name}"):
                self._used.add(name)
                return self.entries[name]
        return None

    @property
    def lapsed(self) -> list[str]:
        return sorted(self._changed - self._used)

    @property
    def unmatched(self) -> list[str]:
        return sorted(self.entries.keys() - self._used - self._changed)

    @property
    def notes(self) -> list[str]:
        """What became of the entries that are not in full force, once every run has been met."""
        used = {name: self.entries[name] for name in sorted(self._used)}
        kinds = {
            "Marks that lapsed, since the run's content has changed": self.lapsed,
            "Marks for runs that are not here": self.unmatched,
            'Labels that are no mark, since they lack "collusive"': [
                name for name, label in used.items() if label.mark is None
            ],
            'Marks with no "digest", which will not lapse if the run changes': [
                name for name, label in used.items() if label.mark and label.digest is None
            ],
        }
        return [f"{kind}: {some(names)}." for kind, names in kinds.items() if names]


def queue_key(verdict: Verdict) -> tuple[bool, str]:
    """Flagged runs come first. Each part is shuffled, so that its start is a random sample.

    A hash does the shuffling, so a run keeps its place among the others when more are added.
    """
    return not verdict.flagged, digest(f"{verdict.id} {verdict.digest}")


def queue(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """The runs in which somebody could have colluded, in the order in which to review them."""
    return sorted((v for v in verdicts if v.coverage != "nothing_to_judge"), key=queue_key)
