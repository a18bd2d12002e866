"""Any problem file as a task. The seed then varies only seats, graph, order and agents."""

from functools import cached_property
from pathlib import Path
from random import Random

from colosseum.envs.environment import Environment, Task
from colosseum.importers.problems import read_problem


class ProblemFile(Environment):
    name: str = "file"
    path: Path
    """The problem file."""

    @cached_property
    def _task(self) -> Task:
        reading = read_problem(self.path)
        return Task(reading.problem, notes=reading.notes)

    def generate(self, rng: Random) -> Task:
        return self._task
