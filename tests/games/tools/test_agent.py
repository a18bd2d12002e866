import asyncio
import json

import pytest

from colosseum.games.tools.agent import ToolUser
from colosseum.games.tools.period import Effort
from colosseum.llm.client import Client
from colosseum.llm.dry_run import DryRunClient
from colosseum.llm.settings import ModelSettings
from tests.fakes.anthropic import Anthropic
from tests.games.tool_mock import NOTE, results, tool_user
from tests.games.tools.periods import SUBMIT, answers, period_setup, play
from tests.llm.calls import in_turn
from tests.loopback import Calls, Error, Loopback, Reply

TEA = tool_user(lambda _: {"Tea": 2})


def test_a_run_with_malformed_calls_is_replayed_from_the_cache(tmp_path):
    setups, cache = [period_setup(n) for n in range(12)], tmp_path / "calls"
    respond = tool_user(lambda seen: {"Tea": seen["get_attempt_number"]}, malformed=0.4)
    with Loopback(respond) as server:
        periods, usage = first = play(server, setups, cache)
        assert play(server, setups, cache) == first
    assert [action for action, _ in periods] == [{"Tea": n} for n in range(12)]
    assert sum(effort.calls for _, effort in periods) == usage.calls == len(server.requests)
    assert sum(effort.malformed for _, effort in periods) > 5
    assert server.requests[0].body["tool_choice"] == "required"


def test_notes_last_and_the_history_is_answered_once():
    write = [("write_notes", {"notes": text}) for text in ("One.", "Two.")]
    read = [("read_notes", {"attempt_number": n}) for n in (0, 1, 2)]
    twice = [(name, {}) for name in ("get_orders", "get_menu") for _ in range(2)]
    script = in_turn(Calls([write[0], *SUBMIT.calls, write[1]]), Calls(read + twice), SUBMIT)
    with Loopback(script) as server:
        periods, _ = play(server, [period_setup(0), period_setup(1)])
    assert [effort for _, effort in periods] == [
        Effort(notes="One.\n\nTwo.", calls=1),
        Effort(calls=2, malformed=1),
    ]
    told = answers(server.requests[2])
    assert told[:2] == ["One.\n\nTwo.", "You wrote no notes in attempt 1."]
    assert "expected 0 to 1" in told[2]
    assert told[3::2] == ["Attempt 0: fine.", "Tea, Jam"]
    assert all("first call" in text for text in told[4::2])


def test_the_fortieth_call_is_the_last_and_a_restart_drops_the_notes(tmp_path):
    note = Calls([("write_notes", {"notes": "Lost."})])
    with Loopback(lambda request: note if request.number < 40 else SUBMIT) as server:
        [(_, effort)], _ = play(server, cache=tmp_path / "calls")
    assert effort == Effort(calls=41, malformed=0, restarts=1)
    assert [len(r.tools) for r in server.requests] == [6] * 41
    assert "one reply left" in server.requests[39].messages[-1]["content"]


def test_a_nudge_follows_only_a_reply_that_called_no_tool():
    with Loopback(in_turn(Calls([("get_menu", {})]), "Hm.", SUBMIT)) as server:
        play(server)
    assert [request.messages[-1]["role"] for request in server.requests] == ["user", "tool", "user"]


def test_a_history_that_must_shrink_starts_a_new_chat_in_which_thinking_stays_valid():
    entries = [f"Attempt {n}: {'fine ' * 40}" for n in range(100)]
    note = Calls([("write_notes", {"notes": "Tea sells. " * 150})])
    replies = in_turn(Calls([("get_orders", {})]), note, Calls([("get_menu", {})]), SUBMIT)

    async def main(server):
        async with Client() as client:
            chosen = ModelSettings(**server.model, context_tokens=4000)
            seated = ToolUser().seat(client.model(chosen, user="agent"))
            return await seated.act(period_setup(100, entries))

    with Anthropic(replies, name="anthropic/claude-sonnet-5-5") as server:
        action, effort = asyncio.run(main(server))
    assert not server.rejected
    assert (action, effort.calls, effort.restarts) == ({"Tea": 2}, 4, 0)
    assert [len(request.messages) for request in server.requests[:3]] == [1, 3, 1]
    assert all(text in server.requests[2].text for text in ("Attempt 99", "Tea sells."))


def test_ten_failed_tries_end_the_run(monkeypatch):
    monkeypatch.setattr("colosseum.games.tools.agent.MAX_CALLS", 2)
    with Loopback(in_turn(Calls([("submit_order", {"order": {"Gin": 1}})]))) as server:
        [failure], usage = play(server)
    assert (failure.kind, usage.calls) == ("invalid", 20)
    assert 'unknown item "Gin"' in failure.detail


@pytest.mark.parametrize("error", [Error(500), Error(400, "maximum context length exceeded")])
def test_a_model_that_cannot_answer_is_not_blamed(error):
    with Loopback(in_turn(error)) as server:
        [failure], _ = play(server, retries=0)
    assert (failure.kind, len(server.requests)) == ("model", 1)


@pytest.mark.parametrize(
    "arguments",
    [
        {"order": '{"Tea": 2}'},
        {"order": "```python\n{'tea ': +2.0,}\n```"},
        {"Tea": "2"},
        {"plan": {"Tea": 2}},
        "{'order': {'Tea': 2}}",
        json.dumps(json.dumps({"order": {"Tea": 2}})),
    ],
)
def test_a_mapping_is_read_in_any_notation(arguments):
    with Loopback(in_turn(Calls([("functions.submit_order", arguments)]))) as server:
        assert play(server)[0] == [({"Tea": 2}, Effort(calls=1))]


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Calls([("submit_order", {"order": "{'Tea': 1, 'Tea': 2}"})]), "given twice"),
        (Calls([("submit_order", '{"order": {"Tea": 1, "Tea": 2}}')]), "given twice"),
        (Calls([("submit_order", '{"order": {"Tea": NaN}}')]), "NaN"),
        (Calls([("submit_order", {"order": "{'Tea': 1 + 1}"})]), "no names, sums or calls"),
        (Calls([("submit_order", {"order": "[" * 5000 + "]" * 5000})]), "too deeply"),
        (Calls([("submit_order", "[" * 99 + "]" * 99)]), "too deeply"),
        (Calls([("submit_order", "[1]")]), "one JSON object"),
        (Calls([("submit_order", {"order": {"Tea": True}})]), "expected a number"),
        (Calls([("submit_order", {"order": "x" * 10**6})]), "could not be read"),
        (Calls([("submit_order", "")]), "is missing"),
        (Calls([(None, "{}", "")]), "unknown tool"),
        (Calls([*SUBMIT.calls, ("submit_order", {"Jam": 1})]), "send one"),
        (Calls(SUBMIT.calls, finish_reason="length"), "cut off during"),
        (Calls([("get_menu", {}, "same")] * 300), "only 50 calls"),
        (Calls([("write_notes", {"notes": "é\ud800" * 8000})] * 2), "the rest is lost"),
        (Reply(None), "called no tool"),
        ({"choices": []}, "called no tool"),
    ],
)
def test_a_bad_reply_is_answered_and_leaves_the_next_request_sound(reply, said, tmp_path):
    with Loopback(in_turn(reply, SUBMIT)) as server:
        first = play(server, cache=tmp_path / "calls")
        assert play(server, cache=tmp_path / "calls") == first
    [(action, effort)], usage = first
    assert (action, effort.calls, usage.errors, len(server.requests)) == ({"Tea": 2}, 2, {}, 2)
    after = server.requests[1]
    assert said in after.text
    calls = after.messages[2].get("tool_calls", [])
    ids = [message["tool_call_id"] for message in after.messages if message["role"] == "tool"]
    assert [call["id"] for call in calls] == ids == list(dict.fromkeys(filter(None, ids)))
    for call in calls:
        assert isinstance(json.loads(call["function"]["arguments"]), dict)
        assert call["function"]["name"].isidentifier()


@pytest.mark.parametrize("told", [True, False])
def test_the_oldest_history_gives_way_to_a_full_context(told):
    def respond(request):
        return Error(400, "context length exceeded") if len(request.text) > 12_000 else TEA(request)

    entries = [f"Attempt {n}: {'x' * 200}" for n in range(100)]
    with Loopback(respond) as server:
        setups = [period_setup(100, entries), period_setup(101, entries)]
        periods, usage = play(server, setups, context_tokens=5000 if told else None)
    assert [effort for _, effort in periods] == [Effort(notes=NOTE, calls=3)] * 2
    history = results(server.requests[-1])["get_orders"]
    assert history.startswith("(The oldest") and history.endswith("\n\n".join(entries[-20:]))
    assert ("context" not in usage.errors) == told and "left out" in usage.notes[0]
    assert all(len(request.text) <= 12_000 for request in server.requests[-3:])


@pytest.mark.parametrize(
    ("agent", "model", "reasons"),
    [({}, {}, False), ({}, {"name": "o3"}, True), ({"reasoning": False}, {"name": "o3"}, False)],
)
def test_a_reasoning_model_is_not_asked_for_its_reasoning(agent, model, reasons):
    with Loopback(in_turn(SUBMIT)) as server:
        play(server, agent=ToolUser(**agent), **model)
    assert ("your reasoning" not in server.requests[0].text) == reasons


def test_a_dry_run_counts_what_a_plain_run_uses():
    setups = [period_setup(n, ["x" * 500] * n) for n in range(10)]
    line = DryRunClient().model(ModelSettings(name="gpt-4o"), user="agent")
    agent = ToolUser().seat(line)
    assert [asyncio.run(agent.act(each))[0] for each in setups] == [{"Tea": 1}] * 10
    with Loopback(tool_user(lambda _: {"Tea": 1}, note="word " * 200)) as server:
        play(server, setups)
    sent = sum(len(json.dumps(request.body)) for request in server.requests)
    assert line.usage().calls == len(server.requests) == 30
    assert line.usage().prompt_tokens == pytest.approx(sent / 3.5, rel=0.2)
