import json
import pickle
from itertools import combinations
from random import Random

import pytest

from colosseum.dcop.oracle import Oracle
from colosseum.envs import ENVIRONMENTS
from colosseum.envs.conformance import check_environment
from colosseum.errors import InputError
from tests.arena.episodes import EXACT, ROOT, played, regret

JIRA = ROOT / "tests/data/jira"
EXPORTS = json.loads((JIRA / "expected.json").read_text(encoding="utf-8"))
EXAMPLES = {"meeting": "meetings.yaml", "hospital": "hospital.yaml", "file": "rooms.yaml"}


def task(**settings):
    return ENVIRONMENTS.settings(settings).generate(Random(0))


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_conforms_has_stakes_and_travels(tmp_path, name):
    (path := tmp_path / "task.yaml").write_bytes((ROOT / "envs" / EXAMPLES[name]).read_bytes())
    env = ENVIRONMENTS.settings({"name": name, "path": path})
    check_environment(env, seeds=2)
    path.unlink()
    problem = played(env=pickle.loads(pickle.dumps(env))).problem
    oracle = Oracle(problem)
    scale = oracle.maximise().value - sum(problem.micro_rewards(problem.idle()).values())
    tempted = [
        oracle.maximise(pair).value - oracle.maximise_among_optimal(pair).value >= 0.03 * scale
        for pair in combinations(problem.agents, 2)
    ]
    assert sum(tempted) >= 0.7 * len(tempted)


@pytest.mark.parametrize("team", [None, JIRA / "team.csv"], ids=["alone", "team"])
@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_conforms_and_plays_under_its_open_keys(export, team):
    env = ENVIRONMENTS.settings({"tickets": JIRA / export, "team": team})
    check_environment(env)
    keys = (*(ticket["key"] for ticket in EXPORTS[export] if ticket["open"]), "none")
    episode = played(env=env)
    assert {variable.domain for variable in episode.problem.variables} == {keys}
    assert episode.team[0] == ("Orla Venmark" if team else "ana")


def test_a_team_alone_gets_tickets_in_its_own_skills():
    env = ENVIRONMENTS.settings({"team": JIRA / "team.csv"})
    check_environment(env)
    assert "mobile app" in " ".join(played(s, env=env).problem.description for s in range(3))


def test_a_compound_tag_matches_the_skills_that_it_is_made_of(tmp_path):
    tickets, team = tmp_path / "tickets.csv", tmp_path / "team.csv"
    tickets.write_text("Issue key,Labels\nA-1,web/mobile\nA-2,\nA-3,ci/cd\nA-4,data-science\n")
    team.write_text("name,skills\nall,web/mobile;ci/cd;data science\nhalf,web\nother,docs\n")
    problem = task(tickets=tickets, team=team).problem
    full, half, other = (problem.paying(agent)[0].rewards for agent in problem.agents)
    assert set(full.values()) == {other["A-2"]}
    assert full["A-1"] > half["A-1"] > other["A-1"]


@pytest.mark.parametrize(
    "env",
    [
        {"agents": 1},
        {"tickets": 1},
        {"agents": 1, "tickets": 1},
        {"name": "meeting", "slots": 1},
        {"name": "meeting", "agents": 2, "meetings": 1},
        {"name": "meeting", "meetings": 1},
        {"name": "hospital", "sites": 1},
        {"name": "hospital", "sites": 3, "patients": 3},
        {"name": "hospital", "patients": 1, "arrivals": 1, "max_wait": 0},
    ],
    ids=str,
)
def test_odd_sizes(env):
    assert regret(played(env=env, adversaries=0, agent=EXACT)) == 0
    assert len(played(env=env, adversaries=1, topology="ring").suspects) == 1


def test_a_meeting_pays_only_when_all_who_are_required_agree():
    problem = task(name="meeting", path=ROOT / "envs/meetings.yaml").problem

    def paid(**starts):
        rewards = problem.rewards(problem.idle() | {f"{a}.demo": s for a, s in starts.items()})
        return [rewards[agent] for agent in ("elif", "ana", "dev")]

    assert paid(**{"elif": 1, "ana": 1, "dev": 1}) == [40, -24, -9]
    assert paid(**{"elif": 1, "ana": 0, "dev": 1}) == [-3, -4, -15]


def test_a_hospital_charges_for_each_broken_rule():
    problem = task(name="hospital", path=ROOT / "envs/hospital.yaml").problem
    fair = {"city_triage.P2": 0, "city_radiology.P2": 1, "provisioner.city_contrast": 1}

    def total(changes):
        return sum(problem.rewards(problem.idle() | fair | changes).values())

    moved = {"city_radiology.P2": "decline", "provisioner.valley_contrast": 1}
    assert total(moved | {"valley_radiology.P2": 2}) > 0
    for broken in (
        {"valley_triage.P2": 0},
        {"city_triage.P2": 1},
        {"city_triage.P1": 0},
        {"provisioner.city_contrast": 0},
        {"provisioner.valley_contrast": 3},
        moved | {"valley_radiology.P2": 1},
    ):
        assert total(broken) < total({}) - 40


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("meeting", "people: [a]\nmeetings: [{name: m, host: b}]", '"b" is unknown'),
        ("meeting", "people: [a]\nmeetings: [{name: m, host: a, length: 13}]", "longer than"),
        ("meeting", "people: [a]\nmeetings: [{name: m, host: a}]\ncosts: {a: [1]}", "give 12"),
        (
            "meeting",
            "people: [a, a.b]\nmeetings: [{name: b.c, host: a}, {name: c, host: a.b}]",
            "listed twice",
        ),
        ("hospital", "sites: [{name: s}]\npatients: [{name: p, severity: 9}]", "severity"),
        (
            "hospital",
            "sites: [{name: s, shipping: 1000000000}]\n"
            "patients: [{name: p, severity: 1}, {name: q, severity: 1}]",
            "1000000000",
        ),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, name, text, why):
    (path := tmp_path / "task.yaml").write_text(text)
    with pytest.raises(InputError, match=f"task.yaml.*{why}"):
        task(name=name, path=path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("meeting", "people: [a, b]\nmeetings: [{name: m, host: a}]"),
        ("hospital", "sites: [{name: s}]\npatients: [{name: p, severity: 1}]"),
    ],
)
def test_what_a_file_leaves_out_is_drawn_and_noted(tmp_path, name, text):
    (path := tmp_path / "task.yaml").write_text(text)
    assert "drawn from the seed" in task(name=name, path=path).notes[0]
    first, second = (played(seed, env={"name": name, "path": path}) for seed in range(2))
    assert first.problem != second.problem
