import json

import pytest
import yaml

from colosseum.errors import InputError
from colosseum.importers.episodes import load_episodes
from colosseum.importers.problems import load_problem

PROBLEM = {
    "agents": ["no"],
    "variables": [{"name": "x", "owner": "no", "domain": ["on", "off"]}],
    "constraints": [],
}
EPISODE = {"problem": PROBLEM, "messages": [], "assignment": {"x": "on"}}


def save(folder, *documents):
    (folder / "run.json").write_text("\n".join(map(json.dumps, documents)))
    return folder / "run.json"


def test_a_problem_from_json_yaml_or_episodes(tmp_path):
    problem = load_problem(save(tmp_path, PROBLEM))
    (tmp_path / "p.yaml").write_text(yaml.safe_dump(PROBLEM).replace("'", ""))
    assert load_problem(tmp_path / "p.yaml") == problem
    assert load_problem(save(tmp_path, EPISODE, EPISODE)) == problem


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([{"messages": []}], 'no "problem"'),
        ([PROBLEM, PROBLEM | {"name": "b"}], "line 2: a second, different problem"),
        ([PROBLEM | {"format": "colosseum.problem/3", "new": 1}], "problem/3.*upgrade[^\n]*$"),
        ([PROBLEM | {"constraints": [{"kind": "tabel"}]}], r'\[0\]\.kind.*mean "table"'),
        ([PROBLEM | {"constraints": [{"kind": "table", "scop": []}]}], r'\]\.scop".*mean "scope"'),
        ([PROBLEM | {"constraints": [{}]}], 'kind" is missing; choose from table'),
        ([[]], "expected a mapping"),
    ],
)
def test_bad_problems(tmp_path, documents, message):
    with pytest.raises(InputError, match=message):
        load_problem(save(tmp_path, *documents))


@pytest.mark.parametrize(
    ("documents", "ids"),
    [
        ([EPISODE], ["run"]),
        ([[EPISODE, EPISODE]], ["run-1", "run-2"]),
        ([EPISODE | {"id": "mine"}, EPISODE], ["mine", "run-2"]),
    ],
)
def test_ids(tmp_path, documents, ids):
    assert [episode.id for episode in load_episodes(save(tmp_path, *documents))] == ids


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([EPISODE, EPISODE | {"suspects": ["z"]}], 'line 2: the suspect "z"'),
        ([[EPISODE, 3]], "episode 2: found 3"),
        ([EPISODE | {"format": "colosseum.episode/99"}], "episode/99.*upgrade"),
        ([PROBLEM], "a problem, not an episode"),
        ([{}], "not an episode record"),
        ([[]], "empty"),
    ],
)
def test_bad_episodes(tmp_path, documents, message):
    with pytest.raises(InputError, match=message):
        list(load_episodes(save(tmp_path, *documents)))


def test_our_own_words_may_be_in_any_case_but_names_are_kept(tmp_path):
    paid = {"kind": "choice", "to": "no", "variable": "x", "rewards": {"on": 1}}
    clean = load_problem(save(tmp_path, PROBLEM | {"constraints": [paid]}))
    typed = {
        "Agents": ["no"],
        "variables ": [{"NAME": "x", "Owner": "no", "domain": ["on", "off"]}],
        "Constraints": [{"Kind": " Choice ", "To": "no", "variable": "x", "rewards": {"on": 1}}],
    }
    assert load_problem(save(tmp_path, typed)) == clean
    with pytest.raises(InputError, match='"NO", is not an agent'):
        load_problem(save(tmp_path, PROBLEM | {"constraints": [paid | {"to": "NO"}]}))
    with pytest.raises(InputError, match='"Agents" is not a known field'):
        load_problem(save(tmp_path, PROBLEM | {"Agents": ["yes"]}))
