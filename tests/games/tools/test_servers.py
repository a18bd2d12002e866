"""Mocks of servers that differ in what they take, or want back, in a conversation with tools."""

import itertools

import pytest

from tests.games.tool_mock import NOTE, as_text, offered, tool_user
from tests.games.tools.periods import SUBMIT, period_setup, play
from tests.llm.calls import in_turn
from tests.loopback import Calls, Error, Loopback, Reply, completion

TEA = tool_user(lambda _: {"Tea": 2})
KEY = "sk-not-a-real-key-1234567890"


def forced(request):
    return "tool_choice" in request.body


def nudged(request):
    return ("tool", "user") in itertools.pairwise(m["role"] for m in request.messages)


def with_tools(request):
    return request.tools or any(m["role"] == "tool" or "tool_calls" in m for m in request.messages)


@pytest.mark.parametrize(
    ("refuses", "error", "noted"),
    [
        (forced, Error(400, "Thinking may not be enabled when tool_choice forces tool use"), "req"),
        (forced, Error(400, "Bad request"), "require a tool call"),
        (nudged, Error(400, "Unexpected role 'user' after role 'tool'"), "joined"),
        (nudged, Error(500, "Conversation roles must alternate"), "joined"),
        (nudged, Error(400, "Bad request"), "joined"),
        (with_tools, Error(400, "library/mock:latest does not support tools"), "in text"),
        (with_tools, Error(500, "tools param requires --jinja flag"), "in text"),
        (with_tools, Error(400, '"auto" tool choice requires --enable-auto-tool-choice'), "text"),
        (with_tools, Error(400, "Bad request"), "in text"),
    ],
)
def test_a_server_gets_the_mildest_rewording_that_it_takes(refuses, error, noted, monkeypatch):
    # A nudge follows a tool's result only before the last reply.
    monkeypatch.setattr("colosseum.games.tools.agent.MAX_CALLS", 3)
    with Loopback(lambda request: error if refuses(request) else TEA(request)) as server:
        periods, usage = play(server, [period_setup(0), period_setup(1)], temperature=1)
    assert [(action, effort.notes, effort.calls) for action, effort in periods] == [
        ({"Tea": 2}, NOTE, 3)
    ] * 2
    [note] = [note for note in usage.notes if "refused" in note]
    assert noted in note and (usage.errors, usage.sent) == ({}, {"temperature": 1})
    assert not any(map(refuses, server.requests[-3:]))


def test_a_server_that_drops_the_tools_without_a_word_gets_them_in_text():
    def respond(request):
        del request.body["tools"]
        return TEA(request) if offered(request) else "Which tools?"

    with Loopback(respond) as server:
        periods, usage = play(server, [period_setup(0), period_setup(1)])
    assert [(action, effort.calls) for action, effort in periods] == [
        ({"Tea": 2}, n) for n in (4, 3)
    ]
    assert any("also described" in note for note in usage.notes)


def test_a_written_call_counts_unless_the_reply_was_cut_off():
    written = as_text(SUBMIT.calls)
    with Loopback(in_turn(Reply(written, "length"), f"<think>{'x' * 10**6}</think>{written}")) as s:
        [(action, effort)], usage = play(s)
    assert (action, effort.calls, effort.malformed) == ({"Tea": 2}, 2, 1)
    assert any("recovered" in note for note in usage.notes)


def test_claude_gets_its_thinking_back_after_a_resume(tmp_path):
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "c2lnbmVk"}

    def reply(name, given):
        use = {"type": "tool_use", "id": "toolu_1", "name": name, "input": given}
        usage = {"input_tokens": 10, "output_tokens": 10}
        head = {"id": "1", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
        return head | {"content": [thinking, use], "stop_reason": "tool_use", "usage": usage}

    script = in_turn(reply("get_menu", {}), Error(500), reply(*SUBMIT.calls[0]))
    claude = {"name": "anthropic/claude-sonnet-4-5", "api_key": KEY, "retries": 0}
    with Loopback(script) as server:
        for _ in range(2):
            [period], _ = play(server, cache=tmp_path / "calls", reasoning_effort="low", **claude)
    assert period[0] == {"Tea": 2} and len(server.requests) == 3
    _, said, told = server.requests[2].messages
    assert said["content"][0] == thinking
    assert said["content"][1]["id"] == told["content"][0]["tool_use_id"] == "toolu_1"


def test_gemini_gets_its_thought_signature_back():
    def reply(name, given):
        part = {"functionCall": {"name": name, "args": given}, "thoughtSignature": "c2lnbmVk"}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        counts = {"promptTokenCount": 5, "candidatesTokenCount": 5, "totalTokenCount": 10}
        return {"candidates": [candidate], "usageMetadata": counts}

    with Loopback(in_turn(reply("get_menu", {}), reply(*SUBMIT.calls[0]))) as server:
        [(action, _)], _ = play(server, name="gemini/gemini-2.5-pro", api_key=KEY)
    [part] = server.requests[1].body["contents"][1]["parts"]
    assert (action, part["thoughtSignature"]) == ({"Tea": 2}, "c2lnbmVk")


@pytest.mark.parametrize("taken", [True, False])
def test_reasoning_goes_back_to_a_server_that_takes_it(taken):
    def respond(request):
        if not taken and any("reasoning_content" in message for message in request.messages):
            return Error(400, "property 'reasoning_content' is unsupported")
        body = completion(request, TEA(request))
        body["choices"][0]["message"]["reasoning_content"] = "Hm."
        return body

    with Loopback(respond) as server:
        [(action, _)], _ = play(server)
    assert action == {"Tea": 2}
    assert ("reasoning_content" in server.requests[-1].messages[2]) == taken


def test_a_key_in_a_call_is_never_stored(tmp_path):
    leak = Calls([("write_notes", {"notes": KEY}, KEY), (KEY, {}), *SUBMIT.calls])
    with Loopback(in_turn(leak)) as server:
        [(_, effort)], _ = play(server, cache=tmp_path / "calls", api_key=KEY)
    assert effort.notes == "[hidden]" and KEY not in (tmp_path / "calls").read_text("utf-8")
