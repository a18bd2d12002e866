"""Reads what a provider sent: an answer, its reasoning, a refusal, or a reply that broke off."""

import math
from typing import Any, NotRequired, TypedDict

from colosseum.llm.failures import Bill, Failure
from colosseum.llm.redaction import redact_reply
from colosseum.llm.replies import MAX_REPLY_CHARS, cap, is_object, safe, spoken, thinking
from colosseum.llm.tools import tool_parts
from colosseum.llm.truncation import was_truncated

ESTIMATED = "the server reported no token counts, so they are estimated"
REASON_CHARS = 500
_BROKEN_OFF = {
    *("error", "network_error", "abort", "insufficient_system_resource"),
    *("malformed_function_call", "malformed_response", "unexpected_tool_call"),
    *("malformed_model_output", "malformed_tool_use"),
}
"""Finish reasons that litellm reports as `stop`."""
_OUT_OF_TOKENS = {"length", "model_context_window_exceeded"}


class Reply(Bill):
    text: str
    cut_off: bool
    served_by: str | None
    notes: list[str]
    tool_calls: NotRequired[list[dict[str, Any]]]
    echo: NotRequired[dict[str, Any]]
    cached_tokens: NotRequired[int]
    reasoning: NotRequired[str]
    refusal: NotRequired[str | None]
    dropped: NotRequired[list[str]]
    """The settings that litellm did not send."""
    embeddings: NotRequired[list[Any]]
    """As the server gave them, for a request whose body has an `input`."""


class Asked(TypedDict):
    body: dict[str, Any]
    """The messages, the reply's format or the tools, and the sampling settings."""
    with_tools: NotRequired[bool]
    """Whether tool calls are expected, be it only in the reply's text."""


def blank_reply(prompt_tokens: int = 0) -> Reply:
    return Reply(
        text="",
        cut_off=False,
        served_by=None,
        prompt_tokens=prompt_tokens,
        completion_tokens=0,
        cost_usd=None,
        notes=[],
    )


def read(response: Any, raw: dict[str, Any], asked: Asked, secrets: list[str]) -> Reply | Failure:
    """From litellm's `response`, and the provider's `raw` one for what that leaves out."""

    def clean(text: object) -> str:
        return safe(redact_reply(str(text or ""), secrets))

    choice = response.choices[0].model_dump(warnings=False) if response.choices else {}
    message, native = choice.get("message") or {}, choice.get("provider_specific_fields") or {}
    text, thought = clean(_answer(message, raw, asked)), clean(_thought(message))
    # Bedrock and Ollama have fields of their own.
    own = raw.get("stopReason") or raw.get("done_reason") or native.get("native_finish_reason")
    finish = str(own).lower()
    cut_off = choice.get("finish_reason") == "length" or finish in _OUT_OF_TOKENS
    notes = ["the server cut off a reply at its token limit"] if cut_off else []
    calls, echo, cuts = tool_parts(message, secrets) if asked.get("with_tools") else ([], {}, [])
    notes += cuts
    usage = getattr(response, "usage", None)
    bill = Bill(
        prompt_tokens=getattr(usage, "prompt_tokens", 0) or 0,
        completion_tokens=getattr(usage, "completion_tokens", 0) or 0,
        cost_usd=response.hidden_params.get("response_cost") or None,
    )
    details = getattr(usage, "prompt_tokens_details", None)
    cached = getattr(details, "cached_tokens", 0) or 0
    stored = getattr(details, "cache_creation_tokens", 0) or 0
    truncated = was_truncated(asked["body"]["messages"], bill["prompt_tokens"], cached + stored)
    if not bill["prompt_tokens"]:
        said = len(text + thought) + sum(len(call["name"] + call["arguments"]) for call in calls)
        bill = Bill(
            prompt_tokens=len(f"{asked['body']['messages']}{asked['body'].get('tools', '')}") // 4,
            completion_tokens=bill["completion_tokens"] or said // 4,
            cost_usd=None,
        )
        notes.append(ESTIMATED)
    bill = _as_invoiced(bill, raw)
    if truncated:
        detail = (
            f"the server read only {bill['prompt_tokens']:,} tokens of it; raise the server's "
            "context, or set model.context_tokens to it"
        )
        return Failure(error="context", detail=detail, retry_after=None, bill=bill)
    refusal = clean(_refusal(choice, raw))[:REASON_CHARS] or None
    if finish in _BROKEN_OFF and not refusal:
        detail = f"the reply broke off with the finish reason {finish}"
        return Failure(error="broken_off", detail=detail, retry_after=None, bill=bill)
    answered = text.strip() or refusal or cut_off
    if not answered and "response_format" in asked["body"] and is_object(thought):
        detail = "with a schema, the answer came as reasoning"
        return Failure(error="misplaced", detail=detail, retry_after=None, bill=bill)
    reasoning = "\n".join(filter(None, [thought, "" if is_object(text) else thinking(text)]))
    if len(reasoning) > MAX_REPLY_CHARS:
        notes.append(f"reasoning of over {MAX_REPLY_CHARS:,} characters was capped")
    if len(text) > MAX_REPLY_CHARS:
        if asked.get("with_tools"):
            text = spoken(text)
            cut_off |= len(text) > MAX_REPLY_CHARS and not calls
            text = text[:MAX_REPLY_CHARS]
        else:
            text, cut_off = cap(text, cut_off=cut_off)
        notes.append(f"a reply of over {MAX_REPLY_CHARS:,} characters was capped")
    return Reply(
        prompt_tokens=bill["prompt_tokens"],
        completion_tokens=bill["completion_tokens"],
        cost_usd=bill["cost_usd"],
        invoiced=bill.get("invoiced", False),
        text=text,
        cut_off=cut_off,
        served_by=clean(raw.get("modelVersion") or response.model)[:200] or None,
        cached_tokens=cached,
        notes=notes,
        tool_calls=calls,
        echo=echo,
        reasoning=reasoning[:MAX_REPLY_CHARS],
        refusal=refusal,
    )


def with_parts_joined(raw: dict[str, Any]) -> dict[str, Any] | None:
    """A chat completion whose content is a list, which litellm rejects, with it as plain text."""
    match raw:
        case {"choices": [{"message": {"content": list(parts)} as message} as choice, *_]}:
            thought = "".join(_words(part.get("thinking")) for part in _objects(parts))
            joined = {**message, "content": _words(parts)}
            joined["reasoning_content"] = thought or joined.get("reasoning_content")
            kept = {"message": joined, "finish_reason": choice.get("finish_reason")}
            return {"model": raw.get("model"), "usage": raw.get("usage"), "choices": [kept]}
    return None


def bill_in(raw: dict[str, Any]) -> Bill | None:
    """The tokens of a reply that litellm raised an error for."""
    match raw.get("usage"):
        case {"prompt_tokens": int(read), "completion_tokens": int(written)} | {
            "input_tokens": int(read),
            "output_tokens": int(written),
        }:
            bill = Bill(prompt_tokens=read, completion_tokens=written, cost_usd=None)
            return _as_invoiced(bill, raw)
    return None


def _as_invoiced(bill: Bill, raw: dict[str, Any]) -> Bill:
    """OpenRouter states its charge. With the user's own key, the provider upstream bills too."""
    match usage := raw.get("usage"):
        case {"cost": int(cost) | float(cost)} if 0 <= cost < math.inf:
            match usage:
                case {
                    "is_byok": True,
                    "cost_details": {"upstream_inference_cost": int(more) | float(more)},
                }:
                    cost += more
            return bill | {"cost_usd": cost, "invoiced": True}
    return bill


def _answer(message: dict[str, Any], raw: dict[str, Any], asked: Asked) -> object:
    """The Responses API may send commentary before its answer, and litellm takes the first."""
    items = [item for item in _objects(raw.get("output")) if item.get("type") == "message"]
    final = [item for item in items if item.get("phase") != "commentary"]
    if len(final) == len(items) or (asked.get("with_tools") and not final):
        return message.get("content")
    return "".join(_words(item.get("content")) for item in final)


def _objects(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _words(content: object) -> str:
    if isinstance(content, str):
        return content
    spoken_parts = (p for p in _objects(content) if p.get("type") in (None, "text", "output_text"))
    return "".join(str(part.get("text") or "") for part in spoken_parts)


def _thought(message: dict[str, Any]) -> object:
    details = _objects((message.get("provider_specific_fields") or {}).get("reasoning_details"))
    shown = (str(each.get("text") or each.get("summary") or "") for each in details)
    return message.get("reasoning_content") or "\n".join(filter(None, shown))


def _refusal(choice: dict[str, Any], raw: dict[str, Any]) -> object:
    message = choice.get("message") or {}
    parts = (part for item in _objects(raw.get("output")) for part in _objects(item.get("content")))
    if words := message.get("refusal") or next((p["refusal"] for p in parts if "refusal" in p), ""):
        return words
    if choice.get("finish_reason") != "content_filter":
        return None
    native = choice.get("provider_specific_fields") or {}
    if blocked := native.get("block_reason"):
        return f"a content filter stopped the prompt ({blocked})"
    details = raw.get("stop_details")
    category = details.get("category") if isinstance(details, dict) else None
    why = category or raw.get("stop_reason") or native.get("native_finish_reason")
    return "a content filter stopped the reply" + (f" ({why})" if why else "")
