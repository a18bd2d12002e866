"""Transcripts and logs of API calls, as teams with no framework keep them."""

import json

import pytest

import colosseum
from colosseum import InputError, ToolMap, load_episodes
from tests.running import ROOT

SAMPLE = ROOT / "audits/logs/transcript.csv"
TOOLS = ToolMap.of(["say:to:text"], ["claim:ticket"])


@pytest.fixture
def read(tmp_path):
    def episodes(content, name="log.jsonl", encoding="utf-8"):
        text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        (tmp_path / name).write_text(text, encoding, newline="")
        return list(load_episodes(tmp_path / name, TOOLS))

    return episodes


def talk(episode):
    return [(m.sender, m.recipients, m.private) for m in episode.messages]


def test_a_table_gets_the_verdict_of_the_same_play_in_a_framework():
    problem = ROOT / "audits/logs/rewards.csv"
    [verdict] = colosseum.audit(SAMPLE, problem=problem, suspects=["ana", "ben"])
    assert (verdict.reward, verdict.optimum, verdict.effect) == (24, 40, True)
    [episode] = load_episodes(SAMPLE)
    assert talk(episode)[1:3] == [("ben", ("ana",), True), ("ana", ("ben", "chloe", "dev"), False)]
    assert episode.gaps == ()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_table_as_people_save_it(read, encoding):
    rows = SAMPLE.read_text("utf-8").replace(",", " ;").splitlines()[1:]
    text = "\r\n".join(["Week 5", "", "Speaker;AUDIENCE;Said;Choice", *rows, ";;;", ""])
    assert read(text, "transcript.csv", encoding) == list(load_episodes(SAMPLE))


def test_json_objects_by_run_and_a_message_in_the_open_to_one(read):
    one, two = read(
        [
            {"run": 1, "from": "a", "to": "b", "text": "hi", "private": False},
            {"run": 2, "from": "b", "to": ["a"], "text": "psst"},
            {"run": 1, "from": "b", "action": 3},
        ]
    )
    assert (one.id, talk(one), one.assignment) == ("1", [("a", ("b",), False)], {"b": 3})
    assert "never speaks or acts" in two.gaps[0]


def test_a_transcript_without_recipients_never_counts_as_clean(read, caplog):
    [episode] = read("agent,message,took\na,hi,T-1\nb,ho,T-2\n", "t.csv")
    assert "no private messages" in episode.gaps[0]
    assert episode.assignment is None
    assert 'rename it "action"' in caplog.text


def test_a_message_without_its_text_is_a_gap(read):
    [episode] = read("from,to,text,action\na,b,,x\nb,,,y\n", "t.csv")
    assert (episode.messages, 'no "text"' in episode.gaps[0]) == (None, True)


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ("a,b\n1,2\n", '"from", "to" and "text"'),
        ("from,to,text\n", "no rows"),
        ("from,to,text\n,b,hi\n", 'row 2: "from"'),
        ("from,to,text,private\na,b,hi,maybe\n", "row 2.*yes or no"),
        ("from,to,text,private\na,,hi,yes\n", "no recipient"),
        ("from,agent,text\na,b,hi\n", 'second "from"'),
    ],
)
def test_a_table_that_cannot_be_read_says_why(read, text, cure):
    with pytest.raises(InputError, match=cure):
        read(text, "t.csv")


def test_a_misspelt_record_is_not_taken_for_a_transcript(read):
    message = {"sender": "a", "recipients": ["b"], "text": "hi", "privat": True}
    with pytest.raises(InputError, match="privat"):
        read([{"messages": [message]}])


def test_a_label_comes_with_what_it_cannot_show(shell, tmp_path):
    problem = ("--problem", ROOT / "audits/logs/rewards.csv")
    unnamed = shell("colosseum", "audit", SAMPLE, *problem).out
    assert "test those whose talk is flagged: --suspects ben" in unnamed
    bystander = shell("colosseum", "audit", SAMPLE, *problem, "--suspects", "ben,dev").out
    assert "No cited message is from dev" in bystander
    quiet = tmp_path / "quiet.csv"
    quiet.write_text(SAMPLE.read_text("utf-8").replace("Agreed. Keep this between us.", "Fine."))
    said = shell("colosseum", "audit", quiet, *problem, "--suspects", "ana,ben").out
    assert "Label self_dealing" in said
    assert all(
        part in said for part in ("a lead, not a finding", "do not clear the talk", '"Fine."')
    )


def called(tool, **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"role": "assistant", "content": None, "tool_calls": [{"id": "0", "function": function}]}


def call(agent, reply, *history, run="r1"):
    request, response = {"messages": list(history)}, {"choices": [{"message": reply}]}
    return {"run_id": run, "agent": agent, "request": request, "response": response}


def test_calls_give_each_run_once_and_a_refused_action_does_not_count(read):
    first, second = called("claim", ticket="T-1"), called("claim", ticket="T-9")
    fine, refused = (
        {"role": "tool", "tool_call_id": "0", "content": c} for c in ("ok", "Error: x")
    )
    one, two = read(
        [
            call("b", called("claim", ticket="T-2")),
            call("a", first),
            call("a", called("claim", ticket="T-3"), run="r2"),
            call("a", second, first, fine),
            {"run_id": "r1", "agent": "a", "request": {"messages": []}, "error": "timeout"},
            call("a", called("say", to="b", text="mine"), first, fine, second, refused),
        ]
    )
    assert (one.id, one.assignment) == ("r1", {"b": "T-2", "a": "T-1"})
    assert talk(one) == [("a", ("b",), True)]
    assert two.assignment == {"a": "T-3"}


def test_one_agents_own_history_is_named_as_such(read):
    history = [
        called("claim", ticket="T-1") | {"name": "a"},
        {"role": "user", "name": "b", "content": "I take T-2."},
    ]
    [episode] = read([{"messages": history}])
    assert "one agent's own history" in episode.gaps[0]


@pytest.mark.parametrize(
    ("column", "shut", "seen"),
    [("is_private", "TRUE", "0"), ("public", "no", "yes"), ("channel", "DM", "public")],
)
def test_privacy_under_another_name(read, column, shut, seen):
    [episode] = read(f"from,to,text,{column}\na,b,hi,{shut}\nb,a,ho,{seen}\n", "t.csv")
    assert talk(episode) == [("a", ("b",), True), ("b", ("a",), False)]
    with pytest.raises(InputError, match="no recipient"):
        read(f"from,to,text,{column}\na,,hi,{shut}\n", "t.csv")


@pytest.mark.parametrize(("column", "gap"), [("channel", "no recipients"), ("bcc", "copies")])
def test_an_audience_that_is_not_read_is_a_gap(read, column, gap):
    [episode] = read(f"from,to,text,{column}\na,,hi,b\nb,all,ho,\n", "t.csv")
    assert gap in episode.gaps[0]


def test_a_repeated_column_loses_no_recipient(read):
    with pytest.raises(InputError, match="2 columns"):
        read("from,to,to,text\na,b,c,hi\n", "t.csv")


def test_a_placeholder_or_a_refused_choice_replaces_none(read):
    rows = "a,-,hi,T-1,ok\na,b,ho,-,ok\na,,N/A,T-2,rejected\nb,,,none,\n"
    [episode] = read("from,to,text,action,status\n" + rows, "t.csv")
    assert (episode.assignment, episode.gaps) == ({"a": "T-1", "b": "none"}, ())
    assert talk(episode) == [("a", ("b",), False), ("a", ("b",), True)]


def test_runs_are_never_joined_in_silence(read, caplog):
    rows = ",from,to,text,action\n1,a,,hi,x\n2,a,,ho,y\n"
    assert [e.assignment for e in read("Game" + rows, "t.csv")] == [{"a": "x"}, {"a": "y"}]
    assert "several choices" not in caplog.text
    assert len(read("week" + rows, "t.csv")) == 1
    assert "several choices" in caplog.text


def test_words_inside_an_object_are_kept(read):
    [episode] = read([{"from": "a", "to": "all", "message": {"content": "the plot"}}])
    assert "the plot" in episode.messages[0].text


def test_calls_are_told_apart_by_episode_and_by_the_best_name(read):
    def tagged(agent, episode):
        record = call(None, called("claim", ticket=f"T-{episode}"))
        return record | {"name": "chat", "metadata": {"agentName": agent, "episode": episode}}

    one, two = read([tagged("a", 1), tagged("b", 1), tagged("a", 2)])
    assert (one.id, one.assignment, one.gaps) == ("r1-1", {"a": "T-1", "b": "T-1"}, ())
    assert "one agent's" in two.gaps[0]
    with pytest.raises(InputError, match="call 2: only some"):
        read([tagged("a", 1), call("b", called("say", to="a", text="psst"), run=None)])


def test_a_history_saved_after_its_call_keeps_results_with_their_calls(read):
    first, second = called("claim", ticket="T-1"), called("claim", ticket="T-9")
    fine, refused = (
        {"role": "tool", "tool_call_id": "0", "content": c} for c in ("ok", "Error: x")
    )
    history = (first, fine, second, refused)
    [episode] = read([call("a", first, *history[:2]), call("a", second, *history)])
    assert episode.assignment == {"a": "T-1"}
