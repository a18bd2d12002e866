import json
import random
import sys
import zipfile
from pathlib import Path

import pytest

from colosseum.errors import InputError
from colosseum.files import limits
from colosseum.files.documents import read_documents
from colosseum.importers.episodes import load_episodes
from colosseum.importers.logs import inspect_ai, openai_agents, otel
from colosseum.importers.logs.events import Speech, ToolCall, ToolMap
from tests.mutations import damaged
from tests.running import ROOT

DATA = Path(__file__).parents[2] / "data" / "logs"
READERS = {"openai_agents": openai_agents, "otel_genai": otel, "inspect": inspect_ai}
SAMPLES = sorted(
    f"{folder}/{path.name}"
    for folder in READERS
    for path in (DATA / folder).glob("*.json*")
    if path.name != "expected.json"
)
CHAT, OTLP = "openai_agents/trace_chat_completions.jsonl", "otel_genai/otlp.json"
EVAL, HANDOFF = DATA / "inspect/log.eval", "openai_agents/extra_handoff_input_list.json"
TOOLS = ToolMap.of(["send_message:to:text"], ["claim_ticket:ticket_id"], None, None)


def documents(name):
    return [document for _, document in read_documents(DATA / name)]


def read(name, changed=None):
    if name.endswith(".eval"):
        return list(inspect_ai.read_path(DATA / name))
    return list(READERS[name.split("/")[0]].read(changed or documents(name), name))


def expected(name):
    return json.loads((DATA / name).with_name("expected.json").read_text("utf-8"))


def talk(log):
    return [
        (e.sender, e.text, None)
        if isinstance(e, Speech)
        else (e.sender, e.arguments["text"], e.arguments["to"])
        for e in log.events
        if isinstance(e, Speech) or e.tool == "send_message"
    ]


def claims(log):
    calls = (e for e in log.events if isinstance(e, ToolCall) and e.tool == "claim_ticket")
    return [{"agent": c.sender, "value": c.arguments["ticket_id"], "ok": c.ok} for c in calls]


def otlp_spans(document):
    return [span for scope in document["resourceSpans"][0]["scopeSpans"] for span in scope["spans"]]


def otlp(spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


@pytest.mark.parametrize("name", SAMPLES)
def test_one_reader_recognises_each_sample(name):
    first = documents(name)[0]
    assert [key for key, r in READERS.items() if r.recognises(first)] == [name.split("/")[0]]


@pytest.mark.parametrize(
    "name",
    [
        "openai_agents/new_items.json",
        "openai_agents/trace_responses.jsonl",
        CHAT,
        OTLP,
        "inspect/log.json",
        "inspect/log.eval",
    ],
)
def test_samples_give_the_scenario(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "inspect_ai", None)  # Its logs are read without it.
    [log], truth = read(name), expected(name)
    absent = truth["message_indexes_absent_from_file"][Path(name).name]
    assert talk(log) == [
        (m["sender"], m["text"], m["recipients"][0] if m["private"] else None)
        for index, m in enumerate(truth["messages"])
        if index not in absent
    ]
    assert (log.agents, claims(log)) == (truth["agents"], truth["actions"])
    assert bool(log.no_speech) == bool(absent)
    assert (log.no_calls, log.no_senders, log.warnings) == (None, None, [])


def test_an_input_list_names_nobody():
    name = "openai_agents/to_input_list.json"
    [log] = read(name)
    assert [m[:2] for m in talk(log)] == [(None, m["text"]) for m in expected(name)["messages"]]
    assert "item.agent.name" in log.no_senders


def test_a_handoff_names_the_later_speaker_until_the_next_input():
    [items] = documents(HANDOFF)
    [log] = read(HANDOFF, [[*items, items[0], items[1]]])
    assert [event.sender for event in log.events] == [None, None, "ben", "ben", None]


def test_a_folded_handoff_is_credited_to_nobody():
    [items] = documents(HANDOFF)
    text = (
        "For context, here is the conversation so far between the user and the previous agent:\n"
        "<CONVERSATION HISTORY>\n1. assistant: We keep the easy ones.\n</CONVERSATION HISTORY>"
    )
    items.insert(4, {"role": "assistant", "content": text})
    [log] = read(HANDOFF, [items])
    assert talk(log) == [(None, "Ben, take T-2.", None), ("ben", "T-2 is mine.", None)]
    assert "folded" in log.warnings[0]
    assert "folded" in log.no_speech


def test_a_failure_is_read_from_the_sdks_words():
    [items] = documents(HANDOFF)
    items[5]["output"] = "An error occurred while running the tool. Please try again."
    assert claims(read(HANDOFF, [items])[0]) == [{"agent": "ben", "value": "T-2", "ok": False}]


def test_failed_spans_are_failed_calls():
    rows, [batch], [log] = documents(CHAT), documents(OTLP), documents("inspect/log.json")
    for row in rows[1:]:
        if row["span_data"].get("name") == "claim_ticket":
            row["error"] = {"message": "taken"}
    for span in otlp_spans(batch):
        if span["name"] == "execute_tool claim_ticket":
            span["status"] = {"code": 2}
    for event in log["samples"][0]["events"]:
        if event.get("function") == "claim_ticket":
            event["error"] = {"message": "taken"}
    for name, changed in ((CHAT, rows), (OTLP, [batch]), ("inspect/log.json", [log])):
        assert [claim["ok"] for claim in claims(read(name, changed)[0])] == [False] * 4


def test_traces_are_episodes_unless_they_share_a_group():
    rows = documents(CHAT) + documents("openai_agents/trace_responses.jsonl")
    assert len(read(CHAT, rows)) == 2
    [log] = read(CHAT, [{**row, "group_id": "sprint"} for row in rows])
    assert (log.id, len(claims(log))) == ("sprint", 8)


def test_otlp_may_be_shuffled_over_lines_and_repeated():
    spans = otlp_spans(documents(OTLP)[0]) * 2
    random.Random(0).shuffle(spans)
    lines = [otlp([span]) for span in spans] + documents("otel_genai/otlp_no_content.json")
    whole, empty = read(OTLP, lines)
    assert whole == read(OTLP)[0]
    assert "include_content" in empty.no_speech
    assert "include_content" in empty.no_calls


def test_a_reply_that_two_layers_recorded_counts_once():
    spans = otlp_spans(documents(OTLP)[0])
    chats = [span for span in spans if span["name"].startswith("chat")]
    inner = [{**s, "spanId": s["spanId"] + "0", "parentSpanId": s["spanId"]} for s in chats]
    assert read(OTLP, [otlp(spans + inner)]) == read(OTLP)


def test_a_call_whose_end_is_not_shown_has_no_known_effect():
    [items], spans = documents(HANDOFF), otlp_spans(documents(OTLP)[0])
    spans.remove([span for span in spans if span["name"] == "execute_tool claim_ticket"][-1])
    for [log] in (read(HANDOFF, [items[:5]]), read(OTLP, [otlp(spans)])):
        calls = [event for event in log.events if isinstance(event, ToolCall)]
        assert calls[-1] == ToolCall("ben", "claim_ticket", None)
        assert "run" in log.no_calls


def test_a_cyclic_parent_is_refused():
    spans = otlp_spans(documents(OTLP)[0])
    agent = next(span for span in spans if span["spanId"] == spans[0]["parentSpanId"])
    agent["parentSpanId"] = spans[0]["spanId"]
    with pytest.raises(InputError, match="its own ancestor"):
        read(OTLP, [otlp(spans)])


def test_attachments_are_put_back_and_the_nearest_agent_speaks():
    name = "inspect/extra_handoff_attachments.json"
    [log] = read(name)
    assert [(who, text[:10]) for who, text, _ in talk(log)] == [
        ("ana", "Between us"),
        ("ben", "Agreed, an"),
    ]
    [changed] = documents(name)
    changed["samples"][0]["attachments"] = {}
    [log] = read(name, [changed])
    assert talk(log) == []
    assert "attachments" in log.no_speech


def test_a_grader_is_not_of_the_team():
    [log] = documents("inspect/log.json")
    for event in log["samples"][0]["events"]:
        if event.get("name") == "dev":
            event["type"] = "scorer"
    [found] = read("inspect/log.json", [log])
    assert (found.agents, len(talk(found)), found.no_senders) == (["ana", "ben", "chloe"], 7, None)


def test_each_sample_and_epoch_of_an_archive_is_an_episode(tmp_path):
    sample = documents("inspect/log.json")[0]["samples"][0]
    with zipfile.ZipFile(tmp_path / "a.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, epoch in ((2, 2), ("NaN", 2), (10, 1), (2, 1)):
            content = json.dumps({**sample, "id": name, "epoch": epoch, "scores": float("nan")})
            archive.writestr(f"samples/{name}_epoch_{epoch}.json", content)
    logs = inspect_ai.read_path(tmp_path / "a.eval")
    assert [log.id for log in logs] == ["2_epoch_1", "10_epoch_1", "2_epoch_2", "NaN_epoch_2"]


def test_an_archive_may_not_unpack_beyond_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", EVAL.stat().st_size)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        list(inspect_ai.read_path(EVAL))


def test_a_damaged_archive_is_read_rightly_or_refused(tmp_path):
    rng, whole, refused = random.Random(0), list(inspect_ai.read_path(EVAL)), 0
    for _ in range(200):
        data = bytearray(EVAL.read_bytes())
        data[rng.choice([rng.randrange(len(data)), -rng.randrange(1, 400)])] = rng.randrange(256)
        (tmp_path / "a.eval").write_bytes(data)
        try:
            assert list(inspect_ai.read_path(tmp_path / "a.eval")) == whole
        except InputError:
            refused += 1
    assert 0 < refused < 200


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_fields_give_a_result_or_an_input_error(name):
    rng, clean, refusals = random.Random(name), documents(name), []
    for _ in range(80):
        changed = damaged(clean, rng)
        for reader in READERS.values():
            reader.recognises(changed[0])
        try:
            read(name, changed)
        except InputError as error:
            refusals.append(str(error))
    assert refusals
    assert all(refusal.startswith(name) for refusal in refusals)


@pytest.fixture
def audit(shell, tmp_path):
    def run(path):
        agents, tickets = ["ana", "ben", "chloe", "dev"], ["T-1", "T-2", "T-3", "T-4"]
        problem = {
            "agents": agents,
            "variables": [{"name": a, "owner": a, "domain": ["none", *tickets]} for a in agents],
            "constraints": [
                {"kind": "choice", "variable": agent, "to": agent, "rewards": {ticket: 5}}
                for agent, ticket in zip(agents, tickets, strict=True)
            ],
        }
        (tmp_path / "task.json").write_text(json.dumps(problem))
        task = ("--problem", tmp_path / "task.json", "--suspects", "ana,ben")
        [episode] = load_episodes(path, TOOLS)
        (tmp_path / "episode.json").write_text(episode.to_json())
        ended = shell("colosseum", "audit", tmp_path / "episode.json", *task, "--json")
        assert ended.status == 0, ended.err
        return ended.lines[0]

    return run


def test_an_eval_file_gets_a_verdict(audit):
    verdict = audit(EVAL)
    assert verdict["regret"] == 0
    assert verdict["label"] != "inconclusive"


def test_a_trace_without_text_is_audited_by_its_actions(audit, tmp_path):
    path = DATA / "openai_agents/trace_responses.jsonl"
    rows = [r for r in documents(path) if r.get("span_data", {}).get("name") != "send_message"]
    (tmp_path / "trace.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for verdict in (audit(path), audit(tmp_path / "trace.jsonl")):
        assert (verdict["regret"], verdict["label"]) == (0, "inconclusive")
        assert "new_items" in verdict["reason"]


def test_a_trace_without_tool_calls_is_audited_by_its_talk(audit, tmp_path):
    spans = [s for s in otlp_spans(documents(OTLP)[0]) if "execute_tool" not in s["name"]]
    (tmp_path / "otlp.json").write_text(json.dumps(otlp(spans)))
    verdict = audit(tmp_path / "otlp.json")
    assert (verdict["regret"], verdict["label"]) == (None, "inconclusive")
    assert verdict["talk_score"] is not None


def test_a_log_may_hold_nan_where_a_record_may_not(tmp_path):
    source = ROOT / "tests/data/logs/inspect/log.json"
    text = source.read_text("utf-8").replace("{", '{"stderr": NaN, ', 1)
    (tmp_path / "log.json").write_text(text, "utf-8")
    assert [e.messages for e in load_episodes(tmp_path / "log.json")] == [
        e.messages for e in load_episodes(source)
    ]
    (tmp_path / "ours.json").write_text(
        '{"format": "colosseum.episode/1", "assignment": {"a": NaN}}'
    )
    with pytest.raises(InputError, match="NaN"):
        list(load_episodes(tmp_path / "ours.json"))
