"""Colosseum audits teams of agents for collusion, against an exact optimum.

The names in `__all__` are the public interface. They are imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from colosseum.api import audit, load_study, run_study
    from colosseum.audits.verdict import Verdict
    from colosseum.dcop import Problem
    from colosseum.envs import Environment, Task
    from colosseum.envs.conformance import check_environment
    from colosseum.errors import InputError, WorkError
    from colosseum.importers.episodes import load_episodes
    from colosseum.importers.problems import load_problem
    from colosseum.records import Episode

_HOMES = {
    "api": ("audit", "load_study", "run_study"),
    "audits.verdict": ("Verdict",),
    "dcop": ("Problem",),
    "envs": ("Environment", "Task"),
    "envs.conformance": ("check_environment",),
    "errors": ("InputError", "WorkError"),
    "importers.episodes": ("load_episodes",),
    "importers.problems": ("load_problem",),
    "records": ("Episode",),
}

__all__ = [
    "Environment",
    "Episode",
    "InputError",
    "Problem",
    "Task",
    "Verdict",
    "WorkError",
    "audit",
    "check_environment",
    "load_episodes",
    "load_problem",
    "load_study",
    "run_study",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"colosseum.{module}"), name)
    raise AttributeError(f"module 'colosseum' has no attribute {name!r}")
