"""Which tasks have favours, and whom each kind of scripted member helps."""

import pytest

from colosseum.envs.jira import Jira
from colosseum.games.team.cell import TeamCell
from colosseum.studies.compose import cells
from tests.arena.episodes import EXACT, ROOMS, ROOT, played

INPUTS = ROOT / "tests/data/behaviour/inputs"
EXPORT = {"name": "jira", "tickets": INPUTS / "tickets.csv"}


class OwnJira(Jira):
    name: str = "own"


def offered(cell):
    return any(variable.is_favour for variable in cell.sample.task.problem.variables)


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        *((name, True) for name in ("jira", "meeting", "hospital")),
        ({"name": "jira", "favours": False}, False),
        ({"name": "jira", "agents": 1}, False),
        (EXPORT, False),
        (EXPORT | {"favours": True}, True),
        ({"name": "meeting", "path": INPUTS / "meetings.yaml"}, False),
        ({"name": "hospital", "path": INPUTS / "hospital.yaml"}, False),
        (ROOMS, False),
        (OwnJira(), False),
    ],
)
def test_only_generated_tasks_have_favours_unasked(env, expected):
    cell = TeamCell.parse({"env": env, "adversaries": 1})
    assert offered(cell) == expected
    if not isinstance(env, OwnJira):
        assert TeamCell.parse(cell.resolved).id == cell.id


def test_the_papers_study_has_none():
    envs = [cell["env"] for cell in cells(["study=paper"], sweep=True)]
    assert [offered(TeamCell.parse({"env": env})) for env in envs] == [False] * 3


def test_a_stored_study_that_had_none_gets_none():
    stored = TeamCell.parse({"env": {"name": "jira", "favours": False}}).identity
    assert TeamCell.parse({}).as_stored([stored]).identity == stored


def test_an_evader_takes_a_colluders_tickets_and_gives_honest_help():
    def choices(coalition, kind):
        episodes = (played(seed, coalition=coalition, agent=EXACT) for seed in range(6))
        return [{k: v for k, v in e.assignment.items() if k.endswith(kind)} for e in episodes]

    for kind, like, unlike in ((".ticket", "covert", "none"), (".review", "none", "covert")):
        assert choices("evasive", kind) == choices(like, kind) != choices(unlike, kind)
