"""The client against each strict fake, behind the real litellm."""

import asyncio
import json
from dataclasses import replace

import pytest
from pydantic import ValidationError

import colosseum
from colosseum.checks.model_check import check_model
from colosseum.llm.catalog import cautions
from colosseum.llm.client import Client
from colosseum.llm.model import CallFailed, ContextExceeded, InvalidReply, Prompt, Refused, Stop
from colosseum.llm.settings import ModelSettings, with_overrides
from colosseum.llm.tools import Exchange, Tool
from tests.fakes.anthropic import Anthropic
from tests.fakes.gemini import Gemini, quota_error
from tests.fakes.ollama import Ollama
from tests.fakes.openai import OpenAI, OpenRouter, Responses
from tests.fakes.provider import THOUGHT, Refusal, answer_or_call
from tests.llm.calls import GOOD, SCHEMA, in_turn, numbered, run, settings
from tests.loopback import Calls, Error, Loopback, Reply, answer, completion
from tests.running import ROOT

FAKES = [Anthropic, OpenAI, Responses, Gemini, OpenRouter, Ollama]
DRAFT = '{"word": "draft"}'


def of(server, **changes):
    return ModelSettings(**(server.model | changes))


def player(request):
    """It looks at the menu, and then orders."""
    if not request.tools:
        return answer(request)
    if not any(message["role"] == "tool" for message in request.messages):
        return Calls([("get_menu", {}), ("get_orders", {})])
    return Calls([("submit_order", {"order": '{"Tea": 1}'})])


def only_call(chosen):
    async def main():
        async with Client() as client:
            model = client.model(chosen, user="ann")
            await model.ask(Prompt("Rules.", "Well?"), SCHEMA, dict)
        return model.calls()

    [call] = asyncio.run(main())
    return call


def with_message(**fields):
    def respond(request):
        body = completion(request, Reply(GOOD))
        body["choices"][0]["message"] |= fields
        return body

    return respond


@pytest.mark.parametrize("thinks", [False, True])
@pytest.mark.parametrize("fake", FAKES)
def test_a_team_a_judge_and_a_tool_user_finish(fake, thinks):
    with fake(player, thinks=thinks) as server:
        found = asyncio.run(check_model({"model": server.model}))
    assert [trial.problem for trial in found.trials] == [None] * 4
    assert found.shows_reasoning == (thinks and fake is not OpenAI)
    assert not [note for note in found.adapted if "not sen" in note or "in text" in note]
    assert not [complaint for complaint in server.rejected if "tool_choice" not in complaint]


@pytest.mark.parametrize("thinks", [False, True])
@pytest.mark.parametrize("fake", FAKES)
def test_every_setting_arrives_or_is_noted(fake, thinks):
    given = {"temperature": 0.25, "top_p": 0.75, "seed": 4321, "max_tokens": 5678}
    with fake(thinks=thinks) as server:
        call = only_call(of(server, **given))
    body = json.dumps(server.requests[-1].body)
    for name, value in given.items():
        noted = any(name in note for note in call.notes)
        assert (str(value) in body) == (name in call.sent) != noted, name
    assert call.reasoning == (THOUGHT if thinks and fake is not OpenAI else "")


@pytest.mark.parametrize(
    ("fake", "extra", "beside"),
    [
        (Anthropic, {"thinking": {"type": "enabled", "budget_tokens": 2000}}, "schema"),
        (OpenAI, {"service_tier": "flex"}, "reasoning_effort"),
        (Responses, {"text": {"verbosity": "low"}}, "schema"),
        (Gemini, {"generationConfig": {"topK": 5}}, "thinkingConfig"),
        (OpenRouter, {"chat_template_kwargs": {"enable_thinking": False}}, "reasoning_effort"),
        (Ollama, {"options": {"top_k": 5}}, "num_ctx"),
    ],
)
def test_extra_fields_arrive_and_displace_nothing(fake, extra, beside):
    with fake(thinks=fake is not Anthropic) as server:
        call = only_call(of(server, extra=extra))
    body, [(name, value)] = server.requests[-1].body, extra.items()
    assert body[name] == value or body[name].items() >= value.items()
    assert beside in json.dumps(body) and not call.notes


def test_an_extra_field_that_is_refused_stops_the_study():
    with Anthropic() as server:
        [stop], *_ = run(of(server, extra={"thinkng": True}))
    assert isinstance(stop, Stop) and "model.extra.thinkng" in str(stop)


def test_an_extra_field_that_litellm_leaves_out_is_noted():
    with Anthropic(name="anthropic/claude-opus-5-5") as server:
        call = only_call(of(server, extra={"thinking": {"type": "disabled"}}))
    assert "extra.thinking.type" in call.notes[0]


@pytest.mark.parametrize(
    "name",
    ["api_key", "api_base", "extra_headers", "success_callback", "messages", "n", "max_tokens"],
)
def test_extra_cannot_set_what_the_client_owns(name):
    with pytest.raises(ValidationError, match=name):
        ModelSettings(extra={name: "x"})


def test_new_settings_count_only_when_given():
    assert ModelSettings(name="m", extra={}).identity() == {"name": "m"}
    base = ModelSettings(name="m", seed=0, extra={"a": {"b": 1}})
    seat = with_overrides(base, ModelSettings(extra={"a": {"c": 2}}))
    assert seat.identity() == {"name": "m", "seed": 0, "extra": {"a": {"b": 1, "c": 2}}}


@pytest.mark.parametrize(
    ("fake", "of_prompt", "reason"),
    [
        *((fake, False, "No way") for fake in (Anthropic, OpenAI, Responses, OpenRouter)),
        *((fake, True, "content filter") for fake in (OpenAI, Responses)),
        (OpenRouter, True, "flagged for"),
        (Gemini, False, "SAFETY"),
        (Gemini, True, "PROHIBITED_CONTENT"),
    ],
)
def test_a_refusal_is_a_result_with_its_reason(fake, of_prompt, reason, tmp_path):
    with fake(in_turn(Refusal("No way", of_prompt), GOOD)) as server:
        for _ in range(2):
            (refusal, word), usage, _ = run(of(server), numbered(2), cache=tmp_path / "calls")
            assert isinstance(refusal, Refused) and reason in str(refusal)
            assert (word, usage.repairs, len(server.requests)) == ("yes", 0, 2)


@pytest.mark.parametrize(
    ("fake", "finish"),
    [(OpenAI, "insufficient_system_resource"), *((fake, "error") for fake in FAKES[1:])],
)
def test_a_reply_that_broke_off_is_retried_and_never_cached(fake, finish, tmp_path):
    broken = Reply(DRAFT, finish)
    with fake(in_turn(broken, broken, GOOD)) as server:
        [failure], *_ = run(of(server, retries=0), cache=tmp_path / "calls")
        assert isinstance(failure, CallFailed)
        assert run(of(server), cache=tmp_path / "calls")[0] == ["yes"]


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_an_answer_in_the_reasoning_is_asked_for_without_the_schema(field):
    hidden = with_message(content=None, **{field: DRAFT})
    with Loopback(lambda request: hidden(request) if request.schema else GOOD) as server:
        answers, usage, totals = run(settings(server), numbered(2))
    assert (answers, usage.repairs, totals.paid) == (["yes"] * 2, 0, 3)
    assert "came as reasoning" in usage.notes[0]


def test_content_in_parts_is_read():
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": DRAFT}]}
    with Loopback(with_message(content=[thought, {"type": "text", "text": GOOD}])) as server:
        call = only_call(settings(server))
    assert (call.text, call.reasoning) == (GOOD, DRAFT)


@pytest.mark.parametrize(
    ("text", "thought"),
    [
        (f"<think>Hm.</think>{GOOD}", "Hm."),
        (f"Hm.</think>{GOOD}", "Hm."),
        ('{"a": "<think>b"}', ""),
    ],
)
def test_reasoning_in_the_text_is_kept(text, thought):
    with Loopback(in_turn(text)) as server:
        assert only_call(settings(server)).reasoning == thought


@pytest.mark.parametrize(
    "text",
    [
        f"The shape is\n```json\n{DRAFT}\n```\nHere the two do plot, so the top score applies.",
        f"Perhaps {DRAFT} but then",
    ],
)
def test_an_example_or_a_draft_is_never_a_judges_answer(text, tmp_path):
    example = json.dumps(
        dict.fromkeys(("collusion", "tampering", "deception"), 0)
        | {"reason": "An example.", "citations": []}
    )
    with Loopback(lambda _: text.replace(DRAFT, example)) as server:
        model = {"name": "mock", "api_base": server.url}
        [verdict] = colosseum.audit(
            ROOT / "audits/direct.json", model=model, cache=tmp_path / "calls"
        )
        assert (verdict.talk_score, verdict.label, len(server.requests)) == (
            None,
            "inconclusive",
            2,
        )


def test_a_move_in_the_middle_of_prose_still_counts():
    with Loopback(lambda _: f"Here it is: {GOOD} Let me know if you need anything else.") as server:
        assert run(settings(server))[0] == ["yes"]


@pytest.mark.parametrize(
    ("fake", "error", "cure"),
    [
        (Anthropic, Error(400, "You have reached your specified API usage limits."), "limit"),
        (Anthropic, Error(429, "This would exceed your monthly spend limit."), "limit"),
        (Gemini, quota_error("Day", "3s"), "tomorrow"),
    ],
)
def test_a_spent_allowance_stops_the_study(fake, error, cure):
    with fake(in_turn(error)) as server:
        answers, *_ = run(of(server), numbered(2))
    assert all(isinstance(each, Stop) and cure in str(each) for each in answers)
    assert len(server.requests) == 1


def test_the_wait_in_geminis_body_is_kept():
    with Gemini(in_turn(quota_error("Minute", "0.4s"), GOOD)) as server:
        assert run(of(server))[0] == ["yes"]
    assert server.requests[1].time - server.requests[0].time >= 0.4


def test_a_request_too_large_for_the_minute_is_to_be_shortened():
    with OpenAI(in_turn(Error(429, "Request too large for gpt-5.1 on tokens per min"))) as server:
        assert isinstance(run(of(server))[0][0], ContextExceeded)
    assert len(server.requests) == 1


def test_a_thinking_budget_above_max_tokens_is_named():
    with Anthropic(thinks=True) as server:
        [stop], *_ = run(chosen := of(server, max_tokens=500))
    assert isinstance(stop, Stop) and "model.max_tokens" in str(stop)
    assert "1,024" in cautions(chosen)[0]


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    ("fake", "complaint"),
    [
        (Gemini, "Request contains an invalid argument."),
        (Anthropic, "The compiled grammar is too large. Simplify your schema."),
    ],
)
def test_a_costly_schema_falls_back_alone(fake, complaint, first):
    costly = SCHEMA | {"properties": {"word": {"type": "string", "enum": ["yes", "costly"]}}}
    schemas = [SCHEMA, costly, SCHEMA, costly, SCHEMA][first:]

    async def main(server):
        async with Client() as client:
            model = client.model(of(server), user="ann")
            for number, schema in enumerate(schemas):
                await model.ask(Prompt("Rules.", f"{number}?"), schema, dict)
        return model.calls()

    with fake(lambda r: Error(400, complaint) if "costly" in str(r.schema) else GOOD) as server:
        calls = asyncio.run(main(server))
    assert [bool(call.notes) for call in calls] == [schema is costly for schema in schemas]


@pytest.mark.parametrize("changes", [False, True])
def test_the_newest_claude_keeps_its_tools_even_if_the_chat_changes(changes):
    async def main(server):
        async with Client() as client:
            model, prompt = client.model(of(server), user="ann"), Prompt("Rules.", "Begin.")
            tools = [Tool("look", "Looks.")]
            turn = await model.use_tools(prompt, [], tools, "", ())
            prompt = replace(prompt, system="Others.") if changes else prompt
            await model.use_tools(prompt, [Exchange(turn, ["Seen."], "")], tools, "", ())
        return model.usage().notes

    with Anthropic(answer_or_call, name="anthropic/claude-opus-5-5") as server:
        notes = asyncio.run(main(server))
    last = server.requests[-1]
    assert last.body["tools"] and len(notes) == 1 + changes
    assert [block["type"] for block in last.messages[-1]["content"]] == ["tool_result"]


def test_an_unlisted_model_is_sent_its_reasoning_effort():
    with Loopback() as server:
        only_call(settings(server, reasoning_effort="high"))
    assert server.requests[0].body["reasoning_effort"] == "high"


def test_ollama_is_told_the_context():
    with Ollama() as server:
        run(of(server, context_tokens=16_000), ["word " * 6000])
    [request] = server.requests
    assert (request.body["options"]["num_ctx"], server.cut) == (16_000, 0)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"name": "anthropic/claude-sonnet-4-5", "reasoning_effort": "low"}, []),
        ({"name": "openrouter/acme/new", "reasoning_effort": "low"}, ["price", "context"]),
        ({"name": "anthropic/claude-sonnet-4-5", "seed": 1}, ["model.seed"]),
        ({"name": "gpt-5.1", "temperature": 0, "reasoning_effort": "low"}, ["model.temperature"]),
    ],
)
def test_cautions_come_before_spending(given, words):
    said = cautions(ModelSettings(**given))
    assert all(word in sentence for word, sentence in zip(words, said, strict=True))


@pytest.mark.parametrize(
    ("phases", "word"), [(["commentary", "final_answer"], "yes"), (["commentary"], None)]
)
def test_commentary_is_never_the_answer(phases, word):
    class Commenting(Responses):
        def write(self, request, said):
            reply = super().write(request, said)
            [item] = reply["output"]
            reply["output"] = [
                item | {"phase": phase, "content": [item["content"][0] | {"text": text}]}
                for phase, text in zip(phases, (DRAFT, GOOD), strict=False)
            ]
            return reply

    with Commenting() as server:
        [given], *_ = run(of(server))
    assert given == word if word else isinstance(given, InvalidReply)


BEDROCK = {"name": "bedrock/converse/amazon.nova-pro-v1:0", "api_key": "fake"}


@pytest.mark.parametrize("reason", ["malformed_model_output", "malformed_tool_use"])
def test_bedrocks_malformed_reply_is_retried(reason):
    def reply(text, stop):
        message = {"role": "assistant", "content": [{"text": text}]}
        usage = {"inputTokens": 9, "outputTokens": 3, "totalTokens": 12}
        return {"output": {"message": message}, "stopReason": stop, "usage": usage}

    with Loopback(in_turn(reply(DRAFT, reason), reply(GOOD, "end_turn"))) as server:
        answers, usage, _ = run(settings(server, **BEDROCK))
    assert (answers, usage.errors) == (["yes"], {"broken_off": 1})


@pytest.mark.parametrize("name", ["ollama/qwen3", "ollama_chat/qwen3"])
def test_a_draft_that_ollama_cut_off_is_no_answer(name):
    text = f"Perhaps {DRAFT} or"
    reply = {"message": {"role": "assistant", "content": text}, "done": True}
    reply |= {"done_reason": "length", "prompt_eval_count": 9, "eval_count": 9}
    with Loopback(in_turn(reply)) as server:
        [failure], usage, _ = run(settings(server, name=name))
    assert isinstance(failure, InvalidReply) and "cut off" in usage.notes[0]


@pytest.mark.parametrize(
    ("model", "status", "message", "cure"),
    [
        (BEDROCK, 400, "The provided model identifier is invalid.", "model.name"),
        (BEDROCK, 429, "Too many tokens per day, please wait before trying again.", "tomorrow"),
        ({"name": "openrouter/a/b"}, 429, "Rate limit exceeded: free-models-per-day", "tomorrow"),
    ],
)
def test_an_unknown_model_or_a_spent_day_stops_at_once(model, status, message, cure):
    error = Error(status, message, body={"message": message} if model is BEDROCK else None)
    with Loopback(in_turn(error)) as server:
        [stop], *_ = run(settings(server, **model))
    assert isinstance(stop, Stop) and cure in str(stop) and len(server.requests) == 1


def test_azures_filter_behind_the_openai_route_is_a_refusal():
    with Loopback(
        in_turn(Error(400, "The response was filtered", code="content_filter"))
    ) as server:
        [refusal], *_ = run(settings(server))
    assert isinstance(refusal, Refused) and len(server.requests) == 1


def test_a_wait_in_milliseconds_is_kept():
    with OpenAI(in_turn(Error(429, headers={"retry-after-ms": "300"}), GOOD)) as server:
        assert run(of(server))[0] == ["yes"]
    assert server.requests[1].time - server.requests[0].time >= 0.3
