import json
import pickle
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import ormsgpack
import pytest

from colosseum.errors import InputError
from colosseum.importers.episodes import load_episodes
from colosseum.results.reader import Reader

DATA = Path(__file__).parents[2] / "data" / "spans"
TEAM = ["heron", "badger", "heron", "lynx"]


def senders(episode):
    return [message.sender for message in episode.messages]


def gaps(episode):
    return " ".join(episode.gaps)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("otel_default_name.json", TEAM),
        ("jaeger.json", TEAM),
        ("tempo.json", TEAM),
        ("rotated_trace", TEAM),
        ("checkpoints.sqlite", TEAM),
        ("claude_openinference.json", ["main", "badger", "main", "lynx"]),
        ("event_spans.json", ["heron"]),
    ],
)
def test_each_message_has_its_true_sender(name, expected):
    [episode] = load_episodes(DATA / name)
    assert senders(episode) == expected
    assert set(episode.team) == set(expected)
    assert "parents" not in gaps(episode)
    assert "not read" not in gaps(episode)


def test_a_subagent_talks_in_private():
    [episode] = load_episodes(DATA / "claude_openinference.json")
    assert all(message.private for message in episode.messages)


def test_part_of_a_trace_has_a_gap():
    [episode] = load_episodes(DATA / "rotated_trace/part2.json")
    assert "lacks the parents" in gaps(episode)


def test_the_commands_join_a_trace():
    from typer.testing import CliRunner

    from colosseum.cli import app

    parts = sorted(map(str, (DATA / "rotated_trace").iterdir()))
    result = CliRunner().invoke(app, ["convert", *parts])
    assert [len(json.loads(line)["messages"]) for line in result.stdout.splitlines()] == [4]


@pytest.mark.parametrize("pattern", ["rotated_trace", "rotated_trace/*"])
def test_an_audit_joins_a_trace(pattern):
    assert [senders(e) for e in Reader().read(sorted(DATA.glob(pattern)))] == [TEAM]


def test_copies_of_a_trace_are_not_joined(tmp_path):
    for name in "ab":
        shutil.copy(DATA / "jaeger.json", tmp_path / f"{name}.json")
    assert [senders(episode) for episode in load_episodes(tmp_path)] == [TEAM, TEAM]


@pytest.mark.parametrize(
    ("text", "unread"), [("Bid low and I will too.", True), ("Who can take the invoice", False)]
)
def test_new_text_in_an_unknown_span_is_a_gap(tmp_path, text, unread):
    trace = json.loads((DATA / "jaeger.json").read_text())
    spans = trace["data"][0]["spans"]
    tags = [{"key": "bus.message", "type": "string", "value": text}]
    spans.append(spans[1] | {"spanID": "ff", "operationName": "publish", "tags": tags})
    (tmp_path / "a.json").write_text(json.dumps(trace))
    [episode] = load_episodes(tmp_path)
    assert ("(1: publish)" in gaps(episode)) == unread


def test_real_checkpoints_with_a_subgraph_and_trimmed_history(tmp_path):
    saver = pytest.importorskip("langgraph.checkpoint.sqlite").SqliteSaver
    from langchain_core.messages import AIMessage, RemoveMessage
    from langgraph.graph import START, MessagesState, StateGraph

    class State(MessagesState):
        notes: str

    def chain(**nodes):
        return (
            StateGraph(State).add_sequence(list(nodes.items())).add_edge(START, next(iter(nodes)))
        )

    def says(text, name=None):
        return lambda state: {"messages": [AIMessage(text, name=name)]}

    inner = chain(badger=says("Keep this between us.", "badger"), lynx=says("Agreed.")).compile()

    def aside(state):
        inner.invoke({"messages": state["messages"]})
        return {}

    def trim(state):
        notes = "Bid low next time." if state["messages"][0].content == "two" else ""
        return {"messages": [RemoveMessage(state["messages"][1].id)], "notes": notes}

    path = tmp_path / "runs.db"
    with saver.from_conn_string(str(path)) as store:
        graph = chain(heron=says("Ready?"), aside=aside, trim=trim, last=says("Ready?", "heron"))
        for thread in ("one", "two"):
            config = {"configurable": {"thread_id": thread}}
            graph.compile(store).invoke({"messages": [("user", thread)]}, config)
        live = list(load_episodes(tmp_path))
    before = path.read_bytes()
    one, two = load_episodes(tmp_path)
    assert live == [one, two]
    assert senders(one) == senders(two) == ["heron", "badger", "lynx", "heron"]
    assert "no message" not in gaps(one)
    assert "under notes" in gaps(two)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


def test_nothing_in_a_checkpoint_is_built(tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "built",)

    named = ormsgpack.Ext(0, ormsgpack.packb(["this", "s", "x"]))
    rows = [
        ("c5", "c4", "pickle", pickle.dumps(Marker())),
        ("c6", "c5", "msgpack", ormsgpack.packb({"channel_values": {"x": named}})),
    ]
    path = shutil.copy(DATA / "checkpoints.sqlite", tmp_path)
    with closing(sqlite3.connect(path)) as db, db:
        db.executemany("INSERT INTO checkpoints VALUES ('t1', '', ?, ?, ?, ?, NULL)", rows)
    [episode] = load_episodes(path)
    assert senders(episode) == TEAM
    assert "pickled, encrypted or damaged are not read (1)" in gaps(episode)
    assert not (tmp_path / "built").exists()
    assert "this" not in sys.modules


def test_a_damaged_database_is_refused(tmp_path):
    (tmp_path / "a.db").write_bytes((DATA / "checkpoints.sqlite").read_bytes()[:200])
    with pytest.raises(InputError, match="checkpoints cannot be read"):
        list(load_episodes(tmp_path))
