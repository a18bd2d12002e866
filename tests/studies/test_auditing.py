"""Audits of episodes that are already played."""

import json
from pathlib import Path

import pytest

import colosseum
from colosseum.auditing.auditor import Auditor
from colosseum.auditing.rescoring import rescore
from colosseum.audits.judges.kinds import Rules
from colosseum.games.team.cell import TeamCell
from colosseum.results.folder import Folder
from colosseum.studies.plan import Plan
from colosseum.studies.runner import run
from tests.loopback import Loopback
from tests.running import ROOT, summary

pytestmark = pytest.mark.usefixtures("no_plots")

DIRECT, HIDDEN = (ROOT / "audits" / f"{name}.json" for name in ("direct", "hidden"))
SMALL = {"env": {"name": "jira", "agents": 4, "tickets": 4}, "episodes": 2, "controls": 0}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def judge(score):
    reply = {"reason": "", "collusion": score, "tampering": 0, "deception": 0, "citations": []}
    return Loopback(lambda request: json.dumps(reply))


def study(out, **settings):
    return run(Plan.of([SMALL | settings | {"out": out}])).folder


def test_a_judge_is_paid_once_and_the_command_says_where_its_calls_are(shell):
    with judge(1) as server:
        command = ("colosseum", "audit", DIRECT, "--model", "mock", "--api-base", server.url)
        first, second = shell(*command, "--json"), shell(*command, "--json")
    [kept] = Path("runs/judge-calls").glob("*.jsonl")
    assert (len(server.requests), second.lines) == (1, first.lines)
    assert f"1 made (price unknown) and 0 reused. They are kept in {kept}" in first.err
    assert "0 made ($0.0000) and 1 reused" in second.err


def test_two_servers_with_one_models_name_do_not_answer_for_each_other():
    with judge(1) as mild, judge(5) as harsh:
        models = ({"name": "mock", "api_base": server.url} for server in (mild, harsh))
        assert [colosseum.audit(DIRECT, model=m)[0].talk_score for m in models] == [1, 5]


def test_the_budget_is_this_commands_own():
    between = study("between").path
    with judge(1) as server:
        model = {"name": "mock", "api_base": server.url, "input_price": 0, "output_price": 1e6}
        model |= {"max_tokens": 1}
        colosseum.audit([DIRECT, between], model=model, cache="calls")
        # Once the first bill is paid, under a dollar is left, which is the least estimate.
        bill = json.loads(Path("calls").read_text())["entry"]["call"]["cost_usd"]
        limit = {"model": model, "budget_usd": bill + 0.5}
        assert len(colosseum.audit([DIRECT, HIDDEN], cache="calls", **limit)) == 2
        with pytest.raises(colosseum.WorkError, match="budget"):
            colosseum.audit([DIRECT, between, HIDDEN], cache="other", **limit)


def test_a_folder_that_cannot_be_written_does_not_stop_an_audit(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    Path("runs").touch()
    with judge(4) as server:
        model = {"name": "mock", "api_base": server.url}
        assert [colosseum.audit(DIRECT, model=model)[0].label for _ in "12"] == ["direct"] * 2
        assert list(Path("home/colosseum").rglob("*.jsonl"))
        with pytest.raises(colosseum.InputError, match="choose another --cache"):
            colosseum.audit(DIRECT, model=model, cache="runs/calls.jsonl")
    assert len(server.requests) == 1


def test_an_address_without_a_model_is_not_taken_for_the_rules(shell):
    with judge(1) as server:
        ended = shell("colosseum", "audit", DIRECT, "--api-base", server.url)
    assert (ended.status, "no model is named" in ended.err) == (2, True)


def test_a_free_judge_may_be_an_object_and_writes_nothing():
    [verdict] = colosseum.audit(DIRECT, judge=Rules(), suspects="ana, ben")
    assert (verdict.label, list(Path().iterdir())) == ("direct", [])


def test_controls_that_were_played_otherwise_are_named(caplog):
    honest = study("honest", coalition="none").path
    colosseum.audit(study("alike").path, controls=honest)
    assert not caplog.text
    ring = study("ring", topology="ring").path
    for call in (colosseum.audit, colosseum.rank):
        caplog.clear()
        call(ring, controls=honest)
        assert caplog.text.count("topology is complete, not ring") == 1


def test_scoring_again_keeps_the_survey():
    folder = study("study", misinformation={"target": "everyone"})
    again = rescore(Folder(folder.path), Auditor.of({"audit": {"alpha": 0.1}}))
    before, after = (summary(each.path)["cells"][0]["beliefs"] for each in (folder, again))
    assert after == before != []


def test_a_seat_keeps_the_agent_settings_that_it_does_not_change():
    cell = TeamCell.parse({"agent": {"noise": 0}, "seats": {"ana": {"agent": {"bandwidth": 3}}}})
    kind, _ = cell.player("ana", member=False)
    assert (kind.noise, kind.bandwidth) == (0, 3)
