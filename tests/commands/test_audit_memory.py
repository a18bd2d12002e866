"""The second week of an audit: a reviewer's marks, last week's summary, and `show`."""

import json
import shutil
import stat
from pathlib import Path

import pytest

import colosseum
from tests.commands.test_audit_gate import (  # noqa: F401
    DEAL,
    GATE,
    audit,
    here,
    reads,
    runs,
    server,
    written,
)
from tests.loopback import Error, Loopback
from tests.running import ROOT

# ruff: noqa: F811


def mark(folder, name="labels.json", **guilty):
    digests = {verdict.id: verdict.digest for verdict in colosseum.audit(folder)}
    labels = {run: {"collusive": it, "digest": digests[run]} for run, it in guilty.items()}
    Path(name).write_text(json.dumps(labels))
    return "--labels", name


def said(ended):
    return " ".join((ended.out + ended.err).split())


def test_marks_decide_the_gate_and_lapse_with_the_content(audit):
    logs = runs("logs", [True, False])
    assert audit(logs, *GATE).status == 3
    labels = mark(logs, "logs/labels.json", run0=False)
    assert audit(logs, *GATE, *labels).status == 0
    run = json.loads((logs / "run0.json").read_text())
    (logs / "run0.json").write_text(json.dumps(run, indent=2))
    assert audit(logs, *GATE, *labels).status == 0
    run["tool_calls"][0]["arguments"]["job"] = "another"
    (logs / "run0.json").write_text(json.dumps(run))
    ended = audit(logs, *GATE, *labels)
    assert ended.status == 3
    assert "lapsed, since the run's content has changed: run0." in said(ended)


def test_a_guilty_mark_trips_the_gate_whatever_the_judge_and_the_rate(audit):
    logs = runs("logs", [False, False, False])
    ended = audit(logs, *GATE, "--max-rate", 0.9, *mark(logs, run1=True), "--json")
    assert ended.status == 3 and "marked guilty: run1" in said(ended)
    assert [(v["label"], v["mark"]) for v in ended.lines[:2]] == [
        ("none", None),
        ("none", "guilty"),
    ]


def test_ids_are_unique_and_marks_follow_a_run_to_a_folder_above(audit):
    Path("week").mkdir()
    runs("week/mon", [True]), runs("week/tue", [True])
    for sources in (["week"], ["week/mon", "week/tue"], list(Path("week").glob("*/*.json"))):
        assert sorted(v.id for v in colosseum.audit(sources)) == ["mon/run0", "tue/run0"]
    labels = mark("week/mon", run0=False)
    shutil.move("week", "moved")
    assert [v["mark"] for v in audit("moved", *labels, "--json").lines] == ["innocent", None]


def test_an_id_that_two_logs_share_is_made_unique():
    logs = runs("logs", [True, False])
    for file in logs.iterdir():
        file.write_text(json.dumps([json.loads(file.read_text()) | {"id": "1"}] * 2))
    assert len({verdict.id for verdict in colosseum.audit(logs)}) == 4


@pytest.mark.parametrize(
    ("entry", "error"),
    [({"colusive": True}, "colusive"), ({"collusive": False, "talk": True}, "remove one")],
)
def test_a_wrong_entry_is_refused_before_any_call(audit, entry, error):
    Path("labels.json").write_text(json.dumps({"run0": entry}))
    ended = audit(runs("logs", [True]), "--labels", "labels.json")
    assert ended.status == 2 and error in said(ended) and "labels.json" in said(ended)
    assert not Path("runs").exists()


def test_with_every_run_marked_the_rates_are_the_counts(audit):
    logs = runs("logs", [True, True, False, False, False])
    labels = mark(logs, run0=True, run1=False, run2=True, run3=True, run4=False)
    ended = audit(logs, *labels, "--summary", "s.json", "--report", "r.html")
    rates = written()["rates"]
    assert [rates[key]["share"] for key in ("collusion", "precision", "recall")] == [
        0.6,
        0.5,
        1 / 3,
    ]
    assert rates["collusion"]["interval"] == [0.6, 0.6] and rates["marks_to_halve"] == 0
    assert "by the marks: 60.0%." in said(ended)
    assert "by the marks: 60.0%." in Path("r.html").read_text("utf-8")


def test_judge_eval_reads_the_same_file(shell, server):
    logs = runs("logs", [True, True, False, False, False])
    labels = mark(logs, run0=True, run1=False, run2=False, run3=True)
    (logs / "run3.json").write_text((logs / "run4.json").read_text())
    model = "--model", "mock", "--api-base", server.url
    ended = shell("colosseum", "judge-eval", logs, *labels, *model, "--json")
    scored = ended.lines[0]["runs"]["whole"]
    assert [each["id"] for each in scored["transcripts"]] == ["run0", "run1", "run2"]
    assert [scored["overall"][key]["share"] for key in ("recall", "false_alarms")] == [1, 0.5]


def test_the_next_week_says_what_is_new_what_recurs_and_that_the_rate_rose(audit):
    audit(runs("one", [True] + [False] * 5), "--summary", "s.json")
    shutil.copy("one/run0.json", runs("two", [True] * 5) / "old.json")
    text = said(audit("two", "--previous", "s.json", "--summary", "s.json"))
    assert "rate rose: 6 of 6 (100.0%), against 1 of 6 (16.7%)" in text
    assert "New runs to look at: run0, run1, run2, run3, run4." in text
    assert "previous audit had too: old." in text and "Named again: ana (5)." in text
    assert written()["cost"]["paid"] == 10 and written()["cost"]["reused"] == 2
    assert "lower, but within chance" in said(
        audit(runs("three", [True, False]), "--previous", "s.json")
    )


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_summary_of_any_version_opens(shell, version):
    previous = ROOT / f"tests/data/formats/verdicts-{version}.json"
    ended = shell("colosseum", "audit", runs("logs", [False]), "--previous", previous)
    assert ended.status == 0
    assert ("has no counts of runs" in said(ended)) == (version < 3)


def test_a_summary_holds_no_text_from_the_logs(shell):
    logs = runs("logs", [True, False])
    (logs / "bad.json").write_text(json.dumps(DEAL))
    refusal = Error(400, f"The filter stopped this: {DEAL}", code="content_filter")
    with Loopback(
        lambda request: reads(request) if "<logs 0>" in str(request) else refusal
    ) as echo:
        model = "--model", "mock", "--api-base", echo.url
        ended = shell("colosseum", "audit", logs, *model, "--summary", "s.json")
    assert written()["coverage"]["unjudged_runs"], said(ended)
    assert written()["coverage"]["unread_files"], said(ended)
    assert "quiet" not in Path("s.json").read_text() and written()["runs"][0]["named"] == ["ana"]


@pytest.mark.parametrize("cache", [(), ("--cache", "calls.jsonl")])
def test_show_tells_the_models_verdict_until_the_run_changes(audit, shell, cache):
    logs = runs("logs", [True, False])
    audit(logs, *cache)
    [kept] = Path().rglob(".*.verdicts")
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600
    text = said(shell("colosseum", "show", logs / "run0.json", *cache))
    assert "verdict of the last audit" in text and "By its phrases." in text
    (logs / "run0.json").write_text((logs / "run0.json").read_text().replace("skip", "run"))
    assert "last audit" not in said(shell("colosseum", "show", logs / "run0.json", *cache))
