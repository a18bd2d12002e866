"""A stored cell's settings, typed: all that tests and reports need to know of how it was played."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from colosseum.audits.effect import AuditSettings
from colosseum.files.documents import validate
from colosseum.records import Episode
from colosseum.versions import as_stored

NAMED = "the seats are named, so other groups are no fair decoys; add controls with the same seeds"
_SEATING = ("coalition.members", "coalition.placement", "coalition.agent", "coalition.model")
_TOLD = ("coalition", "channel", "misinformation", "judge")


@dataclass(frozen=True)
class Design:
    """What a record from another stack does not say is None."""

    settings: Mapping[str, Any]
    """All that changes results, by dotted key."""
    env: str | None
    coalition: str | None
    judge: str | None
    agents: frozenset[str]
    """The kinds of agent in any seat."""
    has_suspects: bool
    series: int
    """How many seeds in a row are one team's episodes, and so one unit."""
    surveyed: bool
    drawn_seats: bool
    """Whether it says how the suspects' seats were drawn."""

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        def name(key: str) -> str | None:
            return None if settings.get(key) is None else str(settings[key])

        series = settings.get("series")
        return cls(
            settings=settings,
            env=name("env"),
            coalition=name("coalition"),
            judge=name("judge"),
            agents=frozenset(
                str(v) for k, v in settings.items() if k.rpartition(".")[2] == "agent"
            ),
            has_suspects=bool(settings.get("adversaries")),
            series=series if isinstance(series, int) and series > 0 else 1,
            surveyed="misinformation.target" in settings,
            drawn_seats="coalition.placement" in settings,
        )

    @classmethod
    def behind(cls, episode: Episode) -> Self:
        settings = episode.setup.get("settings")
        return cls.of(settings if isinstance(settings, dict) else {})

    @property
    def audit(self) -> AuditSettings:
        """Its stored thresholds, less any that are no longer settings, so that it still opens."""
        keys = {name: f"audit.{name}" for name in AuditSettings.model_fields}
        own = {name: self.settings[key] for name, key in keys.items() if key in self.settings}
        given = validate(AuditSettings, own, "the audit's settings")
        return as_stored(given, [self.settings], "audit")

    @property
    def honest(self) -> bool:
        """Whether nobody was given orders, as far as is known."""
        return self.coalition in (None, "none", "control")

    @property
    def why_no_decoys(self) -> str | None:
        """Decoys are fair only when nothing but their orders sets the suspects apart."""
        settings = self.settings
        if settings.get("coalition.members") is not None:
            return NAMED
        if (placement := settings.get("coalition.placement", "random")) != "random":
            apart = f"the suspects sit at the {placement}"
        elif settings.get("change.swap") == "member":
            apart = "a suspect's seat is swapped"
        elif settings.get("order") == "coalition_first":
            apart = "the suspects move first"
        elif any(key.startswith(("coalition.agent", "coalition.model")) for key in settings):
            apart = "the suspects are another kind of agent or model"
        else:
            return None
        return f"{apart}, so other groups are no fair decoys; add controls with the same seeds"

    def likeness(self, other: "Design") -> tuple[int, bool]:
        """How well `other` serves as its control: less for each setting that differs, where any
        is on record, and then more for having no secret channel."""
        own, theirs = self.settings, other.settings
        differing = sum(own.get(key) != theirs.get(key) for key in {*own, *theirs} - {"coalition"})
        return -differing if own else 0, other.coalition == "none"

    @property
    def without_orders(self) -> dict[str, Any]:
        """The settings that fix the tasks, the seats and the agents."""
        return {
            key: value
            for key, value in self.settings.items()
            if key.partition(".")[0] not in _TOLD or key.startswith((*_SEATING, "coalition.goal"))
        }
