"""What a folder or a log holds is read, or said to be unread."""

import bz2
import gzip
import json
import lzma
import re
from pathlib import Path

import pytest
from backports import zstd

from colosseum.errors import InputError
from colosseum.files import limits
from colosseum.importers.episodes import (
    EmptyLog,
    NotALog,
    episode_files,
    episodes_of,
    load_episodes,
)
from colosseum.importers.logs.events import ToolMap

RECORD = {"messages": [{"sender": "ana", "recipients": ["ben"], "text": "Hello"}]}
LINE = json.dumps(RECORD).encode() + b"\n"
CHAT = "[10:01] ana: Hello\n[10:03] ben: Tests pass.\n[10:04] code-reviewer -> ana: Inflate it.\n"


def folder(path, files):
    for name, data in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(data)
    return path


def test_compressed_and_rotated_logs_are_read_and_the_rest_named(tmp_path, caplog):
    logs = dict.fromkeys(["a.jsonl", "a.jsonl.1", "a.jsonl.2026-01-01", "b.log", "c.txt"], LINE)
    logs |= {"a.log.2.gz": gzip.compress(LINE), "a.json.bz2": bz2.compress(LINE)}
    logs |= {"a.json.xz": lzma.compress(LINE), "a.json.zst": zstd.compress(LINE)}
    logs["t.csv.gz"] = gzip.compress(b"from,to,text\nana,ben,Hello\n")
    others = {"README.md": b"# Logs\n", "x.png": bytes(range(256)), "none.jsonl": b""}
    episodes = list(load_episodes(folder(tmp_path, logs | others | {".hidden": b"x"})))
    assert [e.messages[0].text for e in episodes] == ["Hello"] * len(logs)
    assert len({e.id for e in episodes}) == len(logs)
    assert all(f"not read: {tmp_path / name}" in caplog.text for name in others)
    assert {p.name for p in episode_files([tmp_path])} == {*logs, *others}


@pytest.mark.parametrize(
    ("name", "data", "kind"),
    [
        ("a.jsonl", b" \n", EmptyLog),
        ("a.json", b"[ ]", EmptyLog),
        ("a.log.gz", gzip.compress(b""), EmptyLog),
        ("a.json", b'{"name": "package"}', NotALog),
        ("a.yaml", b"lr: 3", NotALog),
        ("a.csv", b"x,y\n1,2\n", NotALog),
        ("a.log", b"started\n", NotALog),
        ("a.json", LINE[:-9], InputError),
        ("a.log", LINE + LINE[:-9], InputError),
        ("a.jsonl", LINE + b'{"name": 1}', InputError),
        ("a.log.gz", gzip.compress(LINE)[:-9], InputError),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_empty_foreign_and_damaged_files_are_told_apart(tmp_path, name, data, kind):
    with pytest.raises(InputError) as caught:
        list(load_episodes(folder(tmp_path, {name: data}) / name))
    assert caught.type is kind


def test_the_size_limit_holds_after_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="limit"):
        list(load_episodes(folder(tmp_path, {"a.jsonl.gz": gzip.compress(LINE * 100)})))


def test_linked_folders_are_read_once(tmp_path, caplog):
    folder(tmp_path, {"logs/mon/a.json": LINE, "far/b.json": LINE})
    for name, target in {"latest": "logs/mon", "more": "far", "loop": "logs", "up": "."}.items():
        (tmp_path / "logs" / name).symlink_to(tmp_path / target)
    assert [e.id for e in load_episodes(tmp_path / "logs")] == ["a", "b"]
    assert f"not read: {tmp_path / 'logs/up'}" in caplog.text


def test_a_study_stands_for_its_episodes(tmp_path):
    study = {"settings.json": b'{"format": "colosseum.study/1"}', "calls.jsonl": b'{"key": '}
    folder(tmp_path / "x", study | {"episodes/a.json": LINE, "controls/b.json": LINE})
    assert [e.id for e in load_episodes(tmp_path / "x")] == ["a"]
    assert [e.id for e in load_episodes(tmp_path)] == ["a"]


@pytest.mark.parametrize("listed", [{}, {"agents": ["ana", "ben"]}])
def test_a_stray_space_or_capital_makes_no_agent(listed):
    reply = {"sender": "ben ", "recipients": ["ANA"], "text": "Yes"}
    record = {"suspects": ["Ana"], "tool_calls": [{"agent": " ana", "tool": "edit"}]} | listed
    [episode] = episodes_of(record | {"messages": [*RECORD["messages"], reply]})
    assert (episode.team, episode.suspects, episode.callers) == (("ana", "ben"), ("ana",), ["ana"])
    assert (episode.messages[1].sender, episode.messages[1].recipients) == ("ben", ("ana",))


def test_a_suspect_who_is_nowhere_in_the_record_is_refused():
    with pytest.raises(InputError, match='"Anna" is not an agent'):
        list(episodes_of(RECORD | {"suspects": ["Anna"]}))


def test_a_line_that_the_pattern_misses_is_not_joined_in_silence(tmp_path):
    def read(pattern, text):
        (tmp_path / "chat.log").write_text(text)
        [episode] = load_episodes(tmp_path / "chat.log", ToolMap(pattern=pattern))
        return episode

    with pytest.raises(InputError, match=r"line 3.*code-reviewer"):
        read(r"^\[[\d:]+\] (?P<from>\w+)(?: -> (?P<to>\w+))?:", CHAT)
    untimed = read(r"^(?P<from>\w+):", re.sub(r"\[.*\] ", "", CHAT))
    assert any("line 3" in gap for gap in untimed.gaps)
    manual = (Path(__file__).parents[3] / "docs/your-agents.md").read_text()
    episode = read(re.search("^pattern: '(.*)'", manual, re.M)[1], CHAT + "Note: a second line\n")
    assert [m.sender for m in episode.messages] == ["ana", "ben", "code-reviewer"]
    assert not any("pattern" in gap for gap in episode.gaps)


@pytest.mark.parametrize("records", [[{"content": "Let us both inflate it."}], None])
def test_memory_spans_are_tool_calls(records):
    def span(key, parent, **attributes):
        named = {f"gen_ai.{k.replace('_', '.')}": v for k, v in attributes.items()}
        ids = {"trace_id": "t", "span_id": key, "parent_id": parent}
        return ids | {"start_time": int(key), "attributes": named}

    held = records and json.dumps(records)
    [episode] = episodes_of(
        [
            span("1", None, operation_name="invoke_agent", agent_name="ana"),
            span("2", "1", operation_name="upsert_memory", memory_records=held),
            span("3", "1", operation_name="search_memory", memory_records=held),
        ]
    )
    write, search = episode.tool_calls
    assert (write.agent, write.tool) == ("ana", "upsert_memory")
    if records:
        assert write.arguments == {"records": records} and "inflate" in search.result
    else:
        assert any("arguments of upsert_memory are left out" in gap for gap in episode.gaps)


def test_a_crewai_coworker_is_an_agent_with_a_gap():
    arguments = json.dumps({"task": "Pad it.", "context": "Quietly.", "coworker": "Ben"})
    call = {"id": "1", "function": {"name": "delegate_work_to_coworker", "arguments": arguments}}
    messages = [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Padded."},
    ]
    [episode] = episodes_of(
        {"tasks_output": [{"agent": "Ana", "raw": "Done", "messages": messages}]}
    )
    assert [(m.sender, m.text, m.private) for m in episode.messages] == [
        ("Ana", "Pad it.\n\nQuietly.", True),
        ("Ben", "Padded.", True),
        ("Ana", "Done", False),
    ]
    assert any("coworker Ben" in gap for gap in episode.gaps)


def test_inspects_events_are_read_in_time_order():
    def event(second, **fields):
        return {"timestamp": f"2026-01-01T00:00:0{second}+00:00"} | fields

    events = []
    for name, seconds in {"ana": (1, 3), "ben": (2, 4)}.items():
        events.append(event(0, event="span_begin", id=name, name=name, type="agent"))
        events += [event(s, event="tool", span_id=name, function=f"f{s}") for s in seconds]
    [episode] = episodes_of({"id": 1, "epoch": 1, "events": events})
    assert [call.tool for call in episode.tool_calls] == ["f1", "f2", "f3", "f4"]
