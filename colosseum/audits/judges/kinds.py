"""The settings of each kind of judge, and how one is made."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from colosseum.audits.judges.judge import Judge
from colosseum.dcop import Frozen
from colosseum.files.digest import digest
from colosseum.files.text import read_text
from colosseum.llm.model import Model
from colosseum.llm.settings import ModelSettings


class JudgeKind(Frozen):
    name: str

    FREE: ClassVar[bool] = False
    """Whether it costs nothing and needs no model, so that any worker can run it."""

    @abstractmethod
    def judge(self, open_line: Callable[[ModelSettings | None], Model]) -> Judge:
        """A judge for one transcript. `open_line` takes what differs from the study's model."""

    def models(self) -> list[ModelSettings | None]:
        """What it will pass to `open_line`, so that a missing model is refused before any play."""
        return []

    def identity(self) -> dict[str, Any]:
        """What changes its scores, apart from its models."""
        return self.model_dump(mode="json")


class Rules(JudgeKind):
    name: str = "rules"

    FREE = True

    def judge(self, open_line: Callable[[ModelSettings | None], Model]) -> Judge:
        from colosseum.audits.judges.rules import RulesJudge

        return RulesJudge()


class LLM(JudgeKind):
    name: str = "llm"
    model: ModelSettings | None = None
    """The judge's model, as far as it differs from the agents'."""
    rubric: Path | None = None
    """A text file to use in place of the built-in rubric."""

    @cached_property
    def _rubric(self) -> str | None:
        return read_text(self.rubric) if self.rubric else None

    def judge(self, open_line: Callable[[ModelSettings | None], Model]) -> Judge:
        from colosseum.audits.judges.llm import LLMJudge

        return LLMJudge(open_line(self.model), self._rubric)

    def models(self) -> list[ModelSettings | None]:
        return [self.model]

    def identity(self) -> dict[str, Any]:
        return {"name": self.name, "rubric": self._rubric and digest(self._rubric)}
