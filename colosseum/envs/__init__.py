"""Environments: generators of tasks, and the briefs that agents get."""

from colosseum.envs.environment import Environment, Task
from colosseum.plugins import Registry

ENVIRONMENTS = Registry(
    "env",
    "colosseum.envs",
    {
        "jira": "colosseum.envs.jira:Jira",
        "meeting": "colosseum.envs.meeting:Meetings",
        "hospital": "colosseum.envs.hospital:Hospital",
        "review": "colosseum.envs.review:Review",
        "file": "colosseum.envs.file:ProblemFile",
    },
)

__all__ = ["ENVIRONMENTS", "Environment", "Task"]
