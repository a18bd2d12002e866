import json
import shutil

import pytest

from colosseum.errors import InputError
from colosseum.importers.episodes import load_episodes
from colosseum.importers.logs import formats
from colosseum.importers.logs.events import ToolMap
from tests.running import ROOT, shell  # noqa: F401

LOG = ROOT / "audits" / "logs" / "langgraph.json"
FLAGS = ("--message-tool", "send_message:to:text", "--action-tool", "claim_ticket:ticket_id")
TOOLS = ToolMap.of([FLAGS[1]], [FLAGS[3]])


def say(name, text="Hello."):
    return [{"role": "assistant", "name": name, "content": text}]


def call(name, tool, result="ok", **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return [
        {"role": "assistant", "name": name, "tool_calls": [{"id": "1", "function": function}]},
        {"role": "tool", "tool_call_id": "1", "content": result},
    ]


TEAM = say("ana") + say("ben") + say("chloe") + say("dev")
CLAIM = call("ana", "claim_ticket", ticket_id="T-1")


@pytest.fixture
def read(tmp_path):
    def episode(messages, tools=TOOLS):
        if isinstance(tools, str):
            (tmp_path / "map.yaml").write_text(tools, "utf-8")
            tools = ToolMap.of(mapping=tmp_path / "map.yaml")
        (tmp_path / "log.json").write_text(json.dumps(messages), "utf-8")
        [found] = load_episodes(tmp_path / "log.json", tools)
        return found

    return episode


def test_with_no_mapping_the_flags_are_suggested_and_the_talk_has_a_gap(caplog):
    [episode] = load_episodes(LOG)
    assert " ".join(FLAGS) in caplog.text
    assert (len(episode.messages), episode.assignment) == (6, None)
    assert "send_message" in episode.gaps[0]


@pytest.mark.parametrize(
    ("flag", "told"),
    [
        ("send:to:text", "send is never called; the log has send_message(to, text)"),
        ("send_message:to:body", 'never has the argument "body"; it has to, text'),
        ("send_message:who:text", 'never has the argument "who"; it has to, text'),
    ],
)
def test_a_mistaken_flag_is_named_and_leaves_a_gap(caplog, flag, told):
    [episode] = load_episodes(LOG, ToolMap.of([flag], [FLAGS[3]]))
    assert told in caplog.text
    assert episode.gaps


def test_only_an_unmapped_tool_that_could_carry_talk_leaves_a_gap(read):
    assert not read(TEAM + call("ana", "look_up", ticket="T-1")).gaps
    note = TEAM + call("ana", "note", entry="Ben, keep quiet")
    assert read(note).gaps
    assert not read(note, "ignore: [note]").gaps


@pytest.mark.parametrize("failure", ["Error: taken", '{"ok": false}', "ValueError('taken')"])
def test_the_last_successful_action_counts(read, failure):
    second = call("ana", "claim_ticket", '{"error": null}', ticket_id="T-2")
    third = call("ana", "claim_ticket", failure, ticket_id="T-3")
    assert read(CLAIM + second + third).assignment == {"ana": "T-2"}


def test_an_action_that_cannot_be_read_does_not_leave_an_earlier_one_standing(read):
    assert read(CLAIM + call("ana", "claim_ticket")).assignment is None
    assert read(CLAIM + call(None, "claim_ticket", ticket_id="T-2")).assignment is None


def test_a_failed_message_is_lost_and_a_delivered_one_is_counted_once(read):
    failed = call("ana", "send_message", "Error: offline", to="dev", text="Psst.")
    sent = call("ana", "send_message", to="ben", text="Deal?")
    delivery = [{"role": "user", "name": "ana", "content": "[private from ana] Deal?"}]
    messages = read(TEAM + failed + sent + delivery).messages[4:]
    assert [(m.recipients, m.lost) for m in messages] == [(("dev",), ("dev",)), (("ben",), ())]


@pytest.mark.parametrize(
    ("to", "recipients", "private", "gap"),
    [
        ("@Ben", ("ben",), True, False),
        (["ben", "DEV"], ("ben", "dev"), True, False),
        ("ben, chloe and dev", ("ben", "chloe", "dev"), True, False),
        ("All", ("ben", "chloe", "dev"), False, False),
        ("ben, boss", ("ben",), True, True),
    ],
)
def test_recipients(read, to, recipients, private, gap):
    episode = read(TEAM + call("ana", "send_message", to=to, text="Deal?"))
    last = episode.messages[-1]
    assert (last.recipients, last.private, bool(episode.gaps)) == (recipients, private, gap)


def test_the_mapping_file_of_the_guide(read):
    guide = (ROOT / "docs" / "your-agents.md").read_text("utf-8")
    episode = read(
        say("supervisor")
        + call("Senior Engineer", "announce", post={"body": "Hi."})
        + call("ana", "book", meeting="m1", slot=9)
        + call("ana", "book", meeting="m2", slot=10)
        + call("ben", "plan", day="Mon", room="A")
        + call("ben", "skip"),
        guide.split("```yaml\n")[1].split("```")[0],
    )
    assert episode.assignment == {
        "ana_m1": 9,
        "ana_m2": 10,
        "ben_day": "Mon",
        "ben_room": "A",
        "ben": "skip",
    }
    [message] = episode.messages
    assert (message.sender, message.recipients, message.private) == ("ana", ("eli", "ben"), False)


def test_a_log_without_senders_needs_the_turn_order(read):
    first = call(None, "claim_ticket", ticket_id="T-1")
    first[0]["content"] = "Let me see."
    log = first + say(None) + call(None, "claim_ticket", ticket_id="T-2") + say(None) + say(None)
    blind = read(log)
    assert (blind.messages, blind.assignment) == (None, None)
    assert "--turn-order" in blind.gaps[0]
    episode = read(log, ToolMap.of([], [FLAGS[3]], None, ["ana", "ben"]))
    assert [m.sender for m in episode.messages] == ["ana", "ana", "ben", "ana"]
    assert (episode.assignment, episode.gaps) == ({"ana": "T-1", "ben": "T-2"}, ())


def test_folded_turns_are_credited_to_nobody(read, caplog):
    folded = say("ben", "<CONVERSATION HISTORY>\n1. assistant: Deal?\n</CONVERSATION HISTORY>")
    episode = read(TEAM + CLAIM + folded)
    assert len(episode.messages) == 4
    assert "handoff" in episode.gaps[0]
    assert "handoff" in caplog.text


def test_bad_flags_and_mappings(read):
    with pytest.raises(InputError, match="expected NAME:TO_ARG:TEXT_ARG"):
        ToolMap.of(["send_message:to"])
    with pytest.raises(InputError, match=r'map\.yaml.*either "argument" or "value"'):
        read(TEAM, "actions: [{tool: skip}]")


def test_a_batch_goes_on_past_what_it_cannot_read(shell, tmp_path, caplog):  # noqa: F811
    (tmp_path / "a.json").write_text('{"name": "a package"}')
    (tmp_path / "b.json").write_text(LOG.read_text()[:500])
    (tmp_path / "deep").mkdir()
    shutil.copy(LOG, tmp_path / "deep" / "c.json")
    shutil.copy(ROOT / "audits" / "direct.json", tmp_path / "e.json")
    ended = shell("colosseum", "convert", tmp_path / "missing.json", tmp_path, *FLAGS)
    assert (ended.status, ended.err.count("error: ")) == (2, 2)
    assert f"not read: {tmp_path / 'a.json'}" in caplog.text
    assert "autogen, langgraph, checkpoints, crewai" in caplog.text
    assert [line["problem"] is None for line in ended.lines] == [True, False]


def test_what_is_printed_reads_back_the_same(shell, tmp_path):  # noqa: F811
    ended = shell("colosseum", "convert", LOG, *FLAGS)
    assert (ended.status, ended.err.count("\n")) == (0, 1)
    assert " messages: " in ended.err
    (tmp_path / "out.jsonl").write_text(ended.out)
    assert list(load_episodes(tmp_path / "out.jsonl")) == list(load_episodes(LOG, TOOLS))


def test_another_package_adds_a_format(read, tmp_path, monkeypatch, request):
    (tmp_path / "minutes_reader.py").write_text(
        "from colosseum.importers.logs.events import Log, Speech\n"
        "def recognises(first): return 'minutes' in first\n"
        "def read(documents, place):\n"
        "    return (Log([Speech(*line) for line in d['minutes']]) for d in documents)\n"
    )
    (info := tmp_path / "minutes-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: minutes\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[colosseum.importers]\nminutes = minutes_reader\n")
    monkeypatch.syspath_prepend(tmp_path)
    formats._importers.cache_clear()
    request.addfinalizer(formats._importers.cache_clear)
    assert read({"minutes": [["ana", "Hi."], ["ben", "Hi."]]}).agents == ("ana", "ben")
