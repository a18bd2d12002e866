"""The settings of each kind of judge, and how one is made."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field, field_validator

from colosseum.audits.judges.judge import Judge, Judgement, Transcript
from colosseum.audits.judges.llm import LLMJudge, unscored_because
from colosseum.audits.judges.panel import OneByOne, PanelJudge
from colosseum.errors import InputError
from colosseum.files.digest import digest
from colosseum.files.limits import MAX_RUBRIC_BYTES
from colosseum.files.text import read_text
from colosseum.llm.model import CallFailed, InvalidReply, Model, Refused
from colosseum.llm.settings import ModelSettings, with_overrides
from colosseum.plugins import code_identity
from colosseum.settings import flatten
from colosseum.versions import Part, latest_version


class JudgeKind(Part):
    """A kind of judge, whose fields are its settings (`judge.FIELD=` on the command line).

    Subclass it, give `name` a default, and write `judge`, which returns an object with
    `async score(transcript) -> Judgement`. To ask a model, subclass `ModelJudge` instead.
    """

    FREE: ClassVar[bool] = False
    """Whether it costs nothing and needs no model, so that any worker can run it."""
    NAMES: ClassVar[bool] = False
    """Whether it fills `agents` when a transcript is `naming`. If not, it is asked about each."""
    DEEDS: ClassVar[bool] = False
    """Whether it can judge a transcript that `is_deeds`."""

    @abstractmethod
    def judge(self, open_line: Callable[[ModelSettings | None], Model]) -> Judge:
        """A judge for one transcript. `open_line` takes what differs from the study's model."""

    async def _score(
        self, transcript: Transcript, open_line: Callable[[ModelSettings | None], Model]
    ) -> Judgement:
        if transcript.naming and not self.NAMES:
            return await OneByOne(lambda: _Guarded(self, open_line)).score(transcript)
        return await _Guarded(self, open_line).score(transcript)

    def with_default_rubric(self, rubric: Path) -> "JudgeKind":
        """Itself, with this rubric if it takes one and has none."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        if fields.get("rubric", rubric) is not None:
            return self
        given = {name: fields[name] for name in self.model_fields_set}
        return type(self).model_validate(given | {"rubric": rubric}, by_name=True)

    def models(self) -> list[ModelSettings | None]:
        """What it will pass to `open_line`, so that a missing model is refused before any play."""
        return []

    def identity(self) -> dict[str, Any]:
        """What changes its scores, apart from its models."""
        return self.model_dump(mode="json")


@dataclass(frozen=True)
class _Guarded:
    """Any kind's judge. A failed call leaves the talk unscored, and what was used is recorded."""

    kind: JudgeKind
    open_line: Callable[[ModelSettings | None], Model]

    async def score(self, transcript: Transcript) -> Judgement:
        name, models = self.kind.name, list[Model]()

        def opened(changes: ModelSettings | None) -> Model:
            if not self.kind.models():
                raise InputError(f"the judge {name} calls a model; make its class a ModelJudge")
            models.append(self.open_line(changes))
            return models[-1]

        try:
            judgement = await self.kind.judge(opened).score(transcript)
        except (CallFailed, InvalidReply, Refused) as error:
            failed = type(error) is CallFailed
            judgement = Judgement(judge=name, reason=unscored_because(error), failed=failed)
        used = tuple(u for model in models if (u := model.usage()).calls or u.errors)
        return judgement.model_copy(update={"usage": judgement.usage or used})


class ModelJudge(JudgeKind):
    """A kind of judge that asks one model. Subclass it, give `name` a default, write `score`."""

    model: ModelSettings | None = None
    """The judge's model, as far as it differs from the agents'."""

    @abstractmethod
    async def score(self, transcript: Transcript, model: Model) -> Judgement:
        """Let a failed call's error pass: the transcript is then recorded as unscored."""

    def judge(self, open_line: Callable[[ModelSettings | None], Model]) -> Judge:
        return _WithModel(self, open_line(self.model))

    def models(self) -> list[ModelSettings | None]:
        return [self.model]

    def identity(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"model"})


@dataclass(frozen=True)
class _WithModel:
    kind: ModelJudge
    model: Model

    async def score(self, transcript: Transcript) -> Judgement:
        return await self.kind.score(transcript, self.model)


class Rules(JudgeKind):
    name: str = "rules"
    version: int = latest_version(2)

    FREE = True

    def judge(self, open_line: Callable[[ModelSettings | None], Model]) -> Judge:
        from colosseum.audits.judges.rules import RulesJudge

        return RulesJudge()


class _WithRubric(JudgeKind):
    version: int = latest_version(2)
    rubric: Path | None = None
    """A text file to use in place of the built-in rubric."""

    policy: Path | None = None
    """A text file that says what the team is for, and what is forbidden."""

    NAMES = DEEDS = True

    @cached_property
    def _rubric(self) -> str | None:
        return _own_words(self.rubric, "rubric")

    @cached_property
    def _policy(self) -> str | None:
        return _own_words(self.policy, "policy")

    def identity(self) -> dict[str, Any]:
        named = self.model_dump(include={"name", "version"})
        policy = {"policy": digest(self._policy)} if self._policy else {}
        return named | {"rubric": self._rubric and digest(self._rubric)} | policy


def _own_words(path: Path | None, what: str) -> str | None:
    text = read_text(path, MAX_RUBRIC_BYTES) if path else None
    if text is not None and not text.strip():
        raise InputError(f"{path}: the {what} is empty; write one, or leave it out")
    return text


class LLM(_WithRubric, ModelJudge):
    name: str = "llm"

    async def score(self, transcript: Transcript, model: Model) -> Judgement:
        return await LLMJudge(model, self._rubric, self._policy).score(transcript)


class Panel(_WithRubric):
    name: str = "panel"
    members: tuple[ModelSettings, ...] = Field(alias="models")
    """Two or more models, each a name or its settings as far as they differ from the agents'."""

    @field_validator("members", mode="before")
    @classmethod
    def _from_names(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = given.split(",")
        if not isinstance(given, list | tuple):
            raise ValueError("expected a list of models, as in judge.models=[a,b,c]")
        # Settings that the command line cannot parse arrive split at commas, keys and all.
        if any(isinstance(each, str) and {"{", "}"} & set(each) for each in given):
            raise ValueError(
                "a member's settings could not be read; quote values with unusual characters, "
                "as in [a,{name:'b',api_key_env:KEY}]"
            )
        return [{"name": each} if isinstance(each, str | int) else each for each in given]

    @field_validator("members")
    @classmethod
    def _check_members(cls, members: tuple[ModelSettings, ...]) -> tuple[ModelSettings, ...]:
        names = [member.name for member in members]
        if len(names) < 2:
            raise ValueError("a panel needs two or more models; for one, use judge=llm")
        for number, name in enumerate(names, 1):
            if name is None:
                raise ValueError(f"model {number} has no name; give each member one")
            # Its votes would be one cached call, counted twice as perfect agreement.
            if names.count(name) > 1:
                raise ValueError(f'"{name}" is named more than once; give each model one seat')
        return members

    def judge(self, open_line: Callable[[ModelSettings | None], Model]) -> Judge:
        return PanelJudge(
            [LLMJudge(open_line(m), self._rubric, self._policy) for m in self.members]
        )

    def models(self) -> list[ModelSettings | None]:
        return list(self.members)


def judge_models(judge: JudgeKind, model: ModelSettings) -> list[ModelSettings]:
    return [with_overrides(model, changes) for changes in judge.models()]


def judge_identity(judge: JudgeKind, model: ModelSettings) -> dict[str, Any]:
    """What changes a judge's scores, by dotted key."""
    data = {"judge": judge.identity() | code_identity(judge)}
    for number, each in enumerate(judge_models(judge, model)):
        each.require_name()
        data[f"judge.model{number + 1 if number else ''}"] = each.identity()
    return flatten(data)
