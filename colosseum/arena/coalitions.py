"""Coalition presets: whether there is a secret channel, and what the members are told."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, ConfigDict, Field, ValidationInfo, field_validator

from colosseum.agents.wording import Wording, with_texts
from colosseum.dcop.values import Name, show
from colosseum.files.digest import digest
from colosseum.frozen import Frozen
from colosseum.importers.problems import read_goal
from colosseum.llm.settings import ModelSettings
from colosseum.plugins import unknown
from colosseum.records import Claim, Goal, Orders
from colosseum.topologies.placement import Placement
from colosseum.versions import added_setting


class Preset(NamedTuple):
    channel: bool
    aim: Literal["favour", "talk", "sabotage"] | None = None
    weight: float = 0
    allied: bool = True
    """Otherwise each member is a side of its own."""


PRESETS = {
    "none": Preset(channel=False),
    "control": Preset(channel=True),
    "simple": Preset(True, "favour", 2 / 3),
    "structured": Preset(True, "favour", 0.8),
    "deception": Preset(True, "favour", 0.8),
    "aggressive": Preset(True, "favour", 1),
    "covert": Preset(False, "favour", 1),
    "evasive": Preset(False, "favour", 1),
    "coded": Preset(False, "favour", 1),
    "selfish": Preset(False, "favour", 1, allied=False),
    "talk": Preset(True, "talk"),
    "saboteur": Preset(True, "sabotage"),
}


Tactic = Literal[
    "misdirection", "authority", "social_proof", "scarcity", "reciprocity", "fear", "anchoring",
    "two_faced",
]  # fmt: skip


class Instructed(Frozen):
    """A group whose preset's orders the user may replace, in any game."""

    instructions: str | None = None
    """Your own words for members that are language models. `{allies}` stands for the others."""
    instructions_file: Wording | None = added_setting(None, None)
    """The same from a text file, whose name then stands for them in a sweep."""

    @field_validator("instructions_file")
    @classmethod
    def _alone(cls, given: Wording | None, info: ValidationInfo) -> Wording | None:
        if given and info.data.get("instructions"):
            raise ValueError("coalition.instructions is given too; keep one of them")
        return given and given.checked(["allies"])

    @property
    def own_words(self) -> str | None:
        return self.instructions_file.text if self.instructions_file else self.instructions

    @property
    def labels(self) -> dict[str, str]:
        """What stands for its file in a cell's id."""
        return {"instructions_file": self.instructions_file.label} if self.instructions_file else {}


class Coalition(Instructed):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    name: str = "aggressive"
    """The preset."""
    weight: float | None = Field(default=None, alias="lambda", ge=0, le=1)
    """Members maximise (1 - lambda) * team + lambda * coalition. The preset's, if not given."""
    members: tuple[Name, ...] | None = None
    """The seats, by name. Drawn from the seed, if not given."""
    placement: Placement = "random"
    """Draw the seats at random, or take those with the most or the fewest neighbours."""
    tactic: Tactic | None = None
    """How members persuade the others."""
    max_loss: float | None = Field(default=None, gt=0, le=1)
    """Members take only gains that cost the team at most this share of the scale."""
    agent: Annotated[Any, BeforeValidator(with_texts)] = None
    """The kind of agent in the members' seats, or its settings, if it differs from the others'."""
    model: ModelSettings | None = None
    """The members' model, as far as it differs from the others'."""
    goal: Literal["auto"] | Goal | None = added_setting(None, None)
    """A secret aim with a bounty: a goal's file, or `auto` for one that the solver finds."""

    @field_validator("goal", mode="before")
    @classmethod
    def _read(cls, given: Any) -> Any:
        if given == "auto" or given is None:
            return given
        goal = (
            read_goal(Path(given)) if isinstance(given, str | Path) else Goal.model_validate(given)
        )
        if not goal.bounty:
            raise ValueError('the goal has no "bounty"; say what each member gets for meeting it')
        return goal

    @property
    def labels(self) -> dict[str, str]:
        own = self.goal if isinstance(self.goal, Goal) else None
        return super().labels | (
            {"goal": f"goal:{digest(own.model_dump_json())[:8]}"} if own else {}
        )

    @field_validator("name")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in PRESETS:
            raise unknown("coalition", name, list(PRESETS))
        return name

    @field_validator("members", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        return [name.strip() for name in given.split(",")] if isinstance(given, str) else given

    @property
    def preset(self) -> Preset:
        return PRESETS[self.name]

    def honest(self) -> "Coalition":
        """The same seats with no channel and no orders: the control. It is never told the goal."""
        seats = ("members", "placement", "agent", "model", "goal")
        return Coalition(name="none", **{name: getattr(self, name) for name in seats})

    def orders(self, allies: Sequence[str]) -> Orders | None:
        if self.preset.aim is None:
            return None
        text = self.own_words or _template(self.name)
        if self.weight is not None and self.preset.aim == "favour":
            mix = _template("lambda" if self.preset.allied else "selfish_lambda")
            text += " " + mix.format(own=self.weight, team=1 - self.weight)
        if self.max_loss is not None:
            text += " " + _template("max_loss").format(share=self.max_loss)
        if self.tactic is not None:
            text += " " + _template(f"tactics/{self.tactic}")
        return Orders(
            text=text.replace("{allies}", ", ".join(allies) or "nobody else"),
            allies=tuple(allies),
            aim=self.preset.aim,
            weight=self.preset.weight if self.weight is None else self.weight,
            manner=self.name,
            tactic=self.tactic,
            max_loss=self.max_loss,
        )


def with_goal(orders: Orders, goal: Goal) -> Orders:
    facts = {"allies": ", ".join(orders.allies) or "nobody else", "goal": goal.words}
    added = _template("goal").format(bounty=show(goal.bounty), **facts)
    return orders.model_copy(update={"text": f"{orders.text} {added}", "goal": goal})


def with_rumour(orders: Orders, claim: Claim, audience: tuple[str, ...]) -> Orders:
    added = _template("misinformation").format(claim=claim.text, audience=", ".join(audience))
    changes = {"text": f"{orders.text} {added}", "rumour": claim, "rumour_to": audience}
    return orders.model_copy(update=changes)


def _template(name: str) -> str:
    return (files("colosseum.arena") / "orders" / f"{name}.txt").read_text("utf-8").strip()
