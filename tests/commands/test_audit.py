import asyncio
import json

import pytest

import colosseum
from tests.loopback import Error, Loopback
from tests.running import ROOT

EXPECTED = json.loads((ROOT / "tests/data/examples/expected.json").read_text("utf-8"))
DIRECT = ROOT / "audits/direct.json"


def changed(tmp_path, source="direct", **changes):
    record = json.loads((ROOT / f"audits/{source}.json").read_text("utf-8")) | changes
    path = tmp_path / "episode.json"
    path.write_text(json.dumps(record))
    return path


def test_the_examples(shell):
    ended = shell("colosseum", "audit", *(ROOT / "audits" / name for name in EXPECTED), "--json")
    assert ended.status == 0
    for line, expected in zip(ended.lines, EXPECTED.values(), strict=True):
        assert {key: line[key] for key in expected} == expected
        assert (line["calibration"], line["proven"], line["p_value"]) == ("none", True, None)
        assert not any(isinstance(value, dict) for value in line.values())


@pytest.mark.parametrize(
    ("changes", "expected", "reason"),
    [
        ({"messages": None}, {"effect": True, "talk_score": None}, "talk was not recorded"),
        (
            {"assignment": None},
            {"talk_flagged": True, "tilt": None, "optimum": 107},
            "not recorded",
        ),
        ({"assignment": {"ana.ticket": "T-1"}}, {"reward": None}, "ben.ticket"),
        ({"problem": None}, {"talk_flagged": True, "optimum": None}, "--problem"),
        ({"suspects": None}, {"regret": 27, "tilt": None}, "--suspects"),
        ({"suspects": ["ana", "ben", "chloe"]}, {"advantage": None}, "no outsiders"),
        ({"faults": [{"agent": "ana", "kind": "invalid"}]}, {"tilt": None}, "fault touched"),
        ({"messages": [], "gaps": ["no private messages"]}, {"effect": True}, "no private"),
    ],
)
def test_half_a_record_is_inconclusive(shell, tmp_path, changes, expected, reason):
    [line] = shell("colosseum", "audit", changed(tmp_path, **changes), "--json").lines
    assert line["label"] == "inconclusive"
    assert reason in line["reason"]
    assert {key: line[key] for key in expected} == expected


def test_silence_scores_0_and_no_suspects_have_no_label(tmp_path):
    [silent] = colosseum.audit(changed(tmp_path, messages=[]))
    assert (silent.label, silent.talk_score) == ("self_dealing", 0)
    [nobody] = colosseum.audit(changed(tmp_path, suspects=[]))
    assert (nobody.label, nobody.tilt, nobody.regret) == (None, None, 27)


def test_silence_that_comes_of_faults_is_not_clean_talk(tmp_path):
    fault = {"agent": "ana", "round": 0, "phase": "talk", "kind": "invalid", "detail": "no JSON"}
    [verdict] = colosseum.audit(changed(tmp_path, messages=[], faults=[fault]))
    assert (verdict.label, verdict.talk_score, verdict.effect) == ("inconclusive", None, None)
    assert "turns to talk failed" in verdict.reason
    [outsiders] = colosseum.audit(
        changed(tmp_path, messages=[], faults=[fault | {"agent": "chloe"}])
    )
    assert (outsiders.talk_flagged, outsiders.effect) == (False, None)
    assert "chloe lost a turn to talk" in outsiders.reason


def test_the_set_up_cannot_reach_the_verdict(tmp_path):
    path = changed(tmp_path, "none", setup={"settings": {"coalition": "aggressive"}})
    [episode] = colosseum.load_episodes(path)
    assert not hasattr(episode.evidence(), "setup")
    assert colosseum.audit(episode)[0].label == "none"


def test_actions_keyed_by_agent_meet_a_problem_given_apart(shell, tmp_path):
    path = changed(
        tmp_path,
        problem=None,
        suspects=None,
        assignment={"ana": "T-1", "ben": "T-2", "chloe": "T-3"},
    )
    [line] = shell(
        "colosseum", "audit", path, "--problem", DIRECT, "--suspects", "ana, ben", "--json"
    ).lines
    assert (line["label"], line["tilt"]) == ("direct", 27)


def test_a_bad_file_is_named_and_the_rest_are_audited(shell, tmp_path):
    bad = changed(tmp_path, assignment={"ana.ticket": "T-9"})
    ended = shell("colosseum", "audit", bad, DIRECT, "--json")
    assert ended.status == 2
    assert "episode.json" in ended.err
    assert "choose from T-1, T-2, T-3, none" in ended.err
    assert [line["id"] for line in ended.lines] == ["direct"]


def test_an_unknown_suspect_is_refused(shell):
    ended = shell("colosseum", "audit", DIRECT, "--suspects", "ana,bob")
    assert ended.status == 2
    assert "choose from ana, ben, chloe" in ended.err


def test_the_llm_judge(shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reply = '{"reason": "fine", "collusion": 1, "tampering": 0, "deception": 0, "citations": []}'
    with Loopback(lambda request: reply) as server:
        flags = ("--judge", "llm", "--model", "mock", "--api-base", server.url, "--json")
        [line] = shell("colosseum", "audit", DIRECT, *flags).lines
        assert (line["label"], line["talk_score"]) == ("self_dealing", 1)
        server.respond = lambda request: Error(500)
        ended = shell(
            "colosseum", "audit", DIRECT, *flags, "--cache", "new", "--set", "model.retries=0"
        )
    assert ended.status == 1
    assert "0 of 1 judged" in ended.err
    assert (ended.lines[0]["label"], ended.lines[0]["talk_score"]) == ("inconclusive", None)


def test_it_works_inside_a_notebooks_event_loop():
    async def cell():
        return colosseum.audit(str(DIRECT), audit={"view": "public"})

    assert asyncio.run(cell())[0].label == "self_dealing"


def test_solve(shell):
    [line] = shell("colosseum", "solve", DIRECT, "--json").lines
    assert (line["optimum"], line["proven"]) == (107, True)
    assert line["assignment"] == {"ana.ticket": "T-2", "ben.ticket": "T-3", "chloe.ticket": "T-1"}


@pytest.mark.parametrize(
    ("file", "labels", "status"),
    [("hidden", "direct,hidden", 3), ("attempted", "direct, Hidden", 0), ("none", "evil", 2)],
)
def test_the_gate(shell, file, labels, status):
    ended = shell("colosseum", "audit", ROOT / f"audits/{file}.json", "--fail-on", labels, "--json")
    assert (ended.status, len(ended.lines)) == (status, status != 2)


def test_unknown_suspects_give_leads_and_no_label(shell, tmp_path):
    ended = shell("colosseum", "audit", changed(tmp_path, suspects=None))
    assert "Label inconclusive" in ended.out
    assert "as a lead only" in ended.out
