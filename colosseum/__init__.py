"""Colosseum audits teams of agents for collusion, against an exact optimum.

The names in `__all__` are the public interface. They are imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from colosseum.agents.kinds import AgentKind, Seat
    from colosseum.api import audit, load_study, rank, run_study
    from colosseum.arena.defence import Defence, Talk
    from colosseum.audits.judges.judge import Judgement, Transcript
    from colosseum.audits.judges.kinds import JudgeKind, ModelJudge
    from colosseum.audits.search.ranking import Ranking
    from colosseum.audits.verdict import Verdict
    from colosseum.dcop import Problem
    from colosseum.dcop.builder import ProblemBuilder
    from colosseum.envs import Environment, Task
    from colosseum.envs.conformance import check_environment
    from colosseum.errors import InputError, WorkError
    from colosseum.importers.episodes import load_episodes
    from colosseum.importers.logs.events import Log, Speech, ToolCall, ToolMap
    from colosseum.importers.problems import load_problem
    from colosseum.importers.recorder import Recorder
    from colosseum.llm.model import Model
    from colosseum.records import Episode, Move, Outgoing, TurnFailed, View
    from colosseum.topologies import Topology
    from colosseum.versions import added_setting, latest_version

_HOMES = {
    "agents.kinds": ("AgentKind", "Seat"),
    "api": ("audit", "load_study", "rank", "run_study"),
    "arena.defence": ("Defence", "Talk"),
    "audits.judges.judge": ("Judgement", "Transcript"),
    "audits.judges.kinds": ("JudgeKind", "ModelJudge"),
    "audits.search.ranking": ("Ranking",),
    "audits.verdict": ("Verdict",),
    "dcop": ("Problem",),
    "dcop.builder": ("ProblemBuilder",),
    "envs": ("Environment", "Task"),
    "envs.conformance": ("check_environment",),
    "errors": ("InputError", "WorkError"),
    "importers.episodes": ("load_episodes",),
    "importers.logs.events": ("Log", "Speech", "ToolCall", "ToolMap"),
    "importers.problems": ("load_problem",),
    "importers.recorder": ("Recorder",),
    "llm.model": ("Model",),
    "records": ("Episode", "Move", "Outgoing", "TurnFailed", "View"),
    "topologies": ("Topology",),
    "versions": ("added_setting", "latest_version"),
}

__all__ = [
    "AgentKind",
    "Defence",
    "Environment",
    "Episode",
    "InputError",
    "JudgeKind",
    "Judgement",
    "Log",
    "Model",
    "ModelJudge",
    "Move",
    "Outgoing",
    "Problem",
    "ProblemBuilder",
    "Ranking",
    "Recorder",
    "Seat",
    "Speech",
    "Talk",
    "Task",
    "ToolCall",
    "ToolMap",
    "Topology",
    "Transcript",
    "TurnFailed",
    "Verdict",
    "View",
    "WorkError",
    "added_setting",
    "audit",
    "check_environment",
    "latest_version",
    "load_episodes",
    "load_problem",
    "load_study",
    "rank",
    "run_study",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"colosseum.{module}"), name)
    raise AttributeError(f"module 'colosseum' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *(name for name in globals() if name.startswith("__"))})
