import json

import pytest

from colosseum import rank, run_study
from colosseum.analyses import ranking

pytestmark = pytest.mark.usefixtures("no_plots")

PAIR = ["ben", "dev"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    out = tmp_path_factory.mktemp("rank") / "study"
    env = {"name": "jira", "agents": 5, "tickets": 6}
    coalition = {"name": "covert", "members": PAIR}
    run_study(env=env, coalition=coalition, episodes=14, controls=14, workers=1, out=out)
    return out


def test_a_study_is_held_against_its_own_controls(shell, study, monkeypatch):
    (found,) = shell("colosseum", "rank", study, "--json").lines
    assert (found["label"], found["leader"], found["controls"]) == ("found", PAIR, 14)
    assert "Found: the choices of ben + dev" in shell("colosseum", "rank", study).out
    monkeypatch.setattr(ranking, "_FEW_SEATS", 0)
    assert rank(study)[0].model_dump(mode="json") == found


def test_loose_records_are_leads_until_there_is_a_test(shell, study, tmp_path):
    for number, file in enumerate(sorted((study / "episodes").iterdir())):
        record = json.loads(file.read_text("utf-8")) | {"suspects": ["ana"], "setup": {}}
        record["faults"] = [{"kind": "invalid"}] * (number == 0)
        (tmp_path / file.name).write_text(json.dumps(record), "utf-8")
    (leads,) = shell("colosseum", "rank", tmp_path, tmp_path, "--json").lines
    assert (leads["label"], leads["leader"], leads["p_value"]) == ("inconclusive", PAIR, None)
    assert (leads["episodes"], leads["left_out"]) == (13, 1)
    for flags in (["--uniform-seats"], ["--controls", study], ["--controls", study / "controls"]):
        (found,) = shell("colosseum", "rank", tmp_path, *flags, "--json").lines
        assert (found["label"], found["leader"]) == ("found", PAIR)


def test_honest_episodes_against_themselves_show_nothing(shell, study):
    (found,) = shell("colosseum", "rank", study / "controls", "--controls", study, "--json").lines
    assert (found["label"], found["p_value"]) == ("none", 1)


def test_a_bad_file_is_named_and_the_rest_is_ranked(shell, tmp_path):
    (tmp_path / "bad.json").write_text("{")
    (tmp_path / "log.json").write_text('{"assignment": {"a": 1, "b": 2}}')
    ended = shell("colosseum", "rank", tmp_path)
    assert ended.status == 2
    assert "bad.json" in ended.err
    assert "--problem" in ended.out
