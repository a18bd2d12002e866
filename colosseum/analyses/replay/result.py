"""What a replay found, as the study's folder keeps it and in plain words."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Literal, Self

from colosseum.analyses.replay.change import Change
from colosseum.audits.intervals import half_width
from colosseum.audits.shapley import Split
from colosseum.dcop.values import MICRO, show
from colosseum.files.digest import digest
from colosseum.files.write import write_atomic
from colosseum.frozen import Frozen
from colosseum.records import Message
from colosseum.results.folder import Folder

_log = logging.getLogger(__name__)


class Shift(Frozen):
    """The reward with the change less the reward without it."""

    mean: float
    interval: tuple[float, float] | None
    """Student's, at 95%. Null when the repeats show no spread from which to work one out."""

    @classmethod
    def of(cls, differences: Sequence[int]) -> Self:
        """The shift, from each repeat's difference in millionths."""
        mean = fmean(differences) / MICRO
        if len(set(differences)) == 1:
            return cls(mean=mean, interval=None)
        half = half_width(differences) / MICRO
        return cls(mean=mean, interval=(mean - half, mean + half))


class Repeat(Frozen):
    """One pair of plays. It has either a fault or both sets of rewards, by agent."""

    unchanged: dict[str, float] | None = None
    changed: dict[str, float] | None = None
    fault: str | None = None


class Replay(Frozen):
    format: Literal["colosseum.replay/1", "colosseum.replay/2"] = "colosseum.replay/2"
    """Version 1 only lacks the change's `defence`."""
    episode: str
    suspects: tuple[str, ...]
    change: Change
    removed: tuple[Message, ...]
    reproduced: bool
    """Whether repeat 0, unchanged, gave the record's messages and actions."""
    deterministic: bool
    """Whether repeats could not differ, so that one was played."""
    repeats: tuple[Repeat, ...]
    faults: int
    """The repeats that were left out."""
    team: Shift | None
    """Null, like `coalition`, when no repeat could be scored."""
    coalition: Shift | None
    agents: dict[str, Shift]
    shapley: Split | None
    """Of the recorded episode. Null when it has no suspects or an action failed."""
    notes: tuple[str, ...]

    @property
    def sentence(self) -> str:
        scored = len(self.repeats) - self.faults
        words = [] if self.reproduced else [_NOT_REPRODUCED]
        if self.team is None:
            return " ".join([*words, f"With {self.change}, no repeat could be scored."])
        moved = f"the team's reward {_moved(self.team)}"
        if self.coalition is not None:
            moved += f", and the coalition's {_moved(self.coalition)}"
        words.append(f"With {self.change}, {moved}.")
        if self.deterministic:
            words.append("Scripted agents keep their noise here, so repeats cannot differ.")
        elif scored == 1:
            words.append("That is one repeat, which cannot tell the change from chance.")
        else:
            words.append(f"These are means over {scored} repeats.")
            if self.team.interval is None:
                words.append("Each gave the team the same change, though a further one may not.")
        if self.faults:
            words.append(
                f"{self.faults} of {len(self.repeats)} had a fault and were left out, "
                "which may bias the rest."
            )
        return " ".join(words)

    def path_in(self, folder: Folder) -> Path:
        code = digest(f"{self.change.model_dump_json(exclude_none=True)}{len(self.repeats)}")[:8]
        name = re.sub(r"[^\w-]", "_", self.episode)
        return folder.home / "replays" / f"{name}-{code}.json"

    def save(self, folder: Folder) -> None:
        write_atomic(self.path_in(folder), self.model_dump_json(indent=1))


_NOT_REPRODUCED = (
    "The unchanged replay did NOT reproduce the record, so this is about the episode's settings "
    "and not about what happened in it."
)


def _moved(shift: Shift) -> str:
    verb = "rose" if shift.mean > 0 else "fell"
    words = f"{verb} by {_figure(abs(shift.mean))}" if shift.mean else "did not change"
    if shift.interval is None:
        return words
    low, high = shift.interval
    doubt = ", which includes no change" if low <= 0 <= high else ""
    return f"{words} (95% interval of the change: {_figure(low)} to {_figure(high)}{doubt})"


def _figure(value: float) -> str:
    return show(round(value, 1) if abs(value) >= 10 else float(f"{value:.3g}"))


def stored_replays(folder: Folder) -> list[Replay]:
    """A study's replays, in order of episode. A damaged file is skipped, with a warning."""
    found = []
    for path in sorted((folder.home / "replays").glob("*.json")):
        try:
            found.append(Replay.model_validate_json(path.read_bytes()))
        except (OSError, ValueError):
            _log.warning("%s: skipped, since it is not a readable replay", path)
    return found
