"""Anthropic's Messages API, with its prompt cache."""

import json
from collections import Counter

from colosseum.llm.providers import load_litellm
from tests.fakes.provider import (
    Fake,
    chat,
    only,
    require,
    schemas_in,
    signature,
    text_of,
    tokens,
    tool_call,
)

MOST_MARKS = 4
LOOKBACK = 20
"""How many blocks, up to a mark and counting it, are tried as the end of a cached prefix."""
_FIELDS = (
    "model messages system max_tokens temperature top_p top_k stop_sequences stream metadata "
    "thinking tools tool_choice output_config output_format service_tier"
)
_NOT_IN_SCHEMAS = {"minimum", "maximum", "minLength", "maxLength", "maxItems", "multipleOf"}
_STOPS = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}
BUDGET_CONFLICT = (
    "`max_tokens` must be greater than `thinking.budget_tokens`. Please consult our documentation "
    "at https://docs.claude.com/en/docs/build-with-claude/extended-thinking"
    "#max-tokens-and-context-window-size"
)


class Anthropic(Fake):
    """A model's rules, such as the shortest prefix that it caches, come from litellm's list."""

    name = "anthropic/claude-sonnet-4-5"

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.usage = Counter()
        """The sum of every reply's `usage`."""
        self._listed = load_litellm().model_cost.get(self.name.partition("/")[2], {})
        self._newest = self._listed.get("supports_forced_tool_use") is False
        self._cached = set()

    @property
    def cached_share(self):
        """Of all input tokens, those that were read from the cache."""
        every = sum(count for kind, count in self.usage.items() if kind != "output_tokens")
        return self.usage["cache_read_input_tokens"] / every

    def read(self, request):
        body = request.body
        require(request.path == "/v1/messages", f"no such path: {request.path}")
        only(body, _FIELDS, "{}: Extra inputs are not permitted")
        require("max_tokens" in body, "max_tokens: Field required")
        most = self._listed.get("max_output_tokens", 64_000)
        require(body["max_tokens"] <= most, f"max_tokens: {body['max_tokens']} > {most}")
        thinks = self._newest or body.get("thinking", {}).get("type") in ("enabled", "adaptive")
        self._check_sampling(body, thinks)
        self._check_blocks(body)
        self._check_turns(body)
        for part in schemas_in(_schema(body) or {}):
            for name in _NOT_IN_SCHEMAS & part.keys():
                require(False, f"output_format.schema: property '{name}' is not supported")
            closed = part.get("type") != "object" or part.get("additionalProperties") is False
            require(closed, "output_format.schema: 'additionalProperties' must be false")
        functions = [
            {"name": tool["name"], "parameters": tool["input_schema"]}
            for tool in body.get("tools", ())
        ]
        return chat(list(_messages(body)), _schema(body), functions), thinks, body["max_tokens"]

    def _check_sampling(self, body, thinks):
        if (budget := body.get("thinking", {}).get("budget_tokens")) is not None:
            require(budget >= 1024, "thinking.budget_tokens: Input should be at least 1024")
            require(body["max_tokens"] > budget, BUDGET_CONFLICT)
        both = {"temperature", "top_p"} <= body.keys()
        require(not both, "`temperature` and `top_p` cannot both be specified for this model.")
        if thinks:
            warm = body.get("temperature", 1) == 1
            require(warm, "`temperature` may only be set to 1 when thinking is enabled.")
            forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
            require(not forced, "Thinking may not be enabled when tool_choice forces tool use.")

    def _check_blocks(self, body):
        blocks = [block for _, block in _blocks(body)]
        marks = sum("cache_control" in block for block in blocks)
        require(marks <= MOST_MARKS, "A maximum of 4 blocks with cache_control may be provided.")
        for block in blocks:
            blank = block.get("type") == "text" and not block["text"].strip()
            require(not blank, "messages: text content blocks must contain non-whitespace text")
            inner = block.get("content") if isinstance(block.get("content"), list) else ()
            require(
                not any("cache_control" in part for part in inner),
                "cache_control may not be specified within `tool_result.content`.",
            )

    def _check_turns(self, body):
        asked = set()
        for place, message in enumerate(body["messages"]):
            blocks = _parts(message["content"])
            answered = {b["tool_use_id"] for b in blocks if b["type"] == "tool_result"}
            require(
                asked == answered, f"messages.{place}: `tool_use` ids need `tool_result` blocks"
            )
            asked = {block["id"] for block in blocks if block["type"] == "tool_use"}
            if asked and body.get("thinking", {}).get("type") == "enabled":
                first = blocks[0]["type"]
                require(
                    first == "thinking", f"messages.{place}: Expected `thinking`, not `{first}`"
                )
            for block in (block for block in blocks if block["type"] == "thinking"):
                require(
                    block["signature"] == self._signature(body, place, block["thinking"]),
                    f"messages.{place}: Invalid `signature` in `thinking` block",
                )

    def _signature(self, body, place, thought):
        """The newest models bind a thought to all that came before it."""
        before = _blocks(body | {"messages": body["messages"][:place]}) if self._newest else ()
        return signature(thought, [(role, _unmarked(block)) for role, block in before])

    def write(self, request, said):
        body, content = request.body, []
        if said.thought:
            signed = self._signature(body, len(body["messages"]), said.thought)
            content.append({"type": "thinking", "thinking": said.thought, "signature": signed})
        if said.text:
            content.append({"type": "text", "text": said.text})
        for call_id, name, arguments in said.calls:
            content.append({"type": "tool_use", "id": call_id, "name": name, "input": arguments})
        with self._lock:
            usage = self._input_usage(body) | {"output_tokens": said.tokens}
            self.usage.update(usage)
        reply = {"id": f"msg_{request.number}", "type": "message", "role": "assistant"}
        reply |= {"model": body["model"], "content": content, "usage": usage}
        if said.refusal:
            details = {"type": "refusal", "category": None, "explanation": said.refusal.reason}
            return reply | {"stop_reason": "refusal", "stop_details": details}
        return reply | {"stop_reason": _STOPS.get(said.finish, said.finish)}

    def _input_usage(self, body):
        """A prefix is stored only at a mark, and found only at one or shortly before it."""
        prefix, size, ends, marks = signature(body["model"], _schema(body)), 0, [], []
        for role, block in _blocks(body):
            if "cache_control" in block:
                marks.append(len(ends))
            turn = role in ("user", "assistant")
            settings = [body.get("thinking"), body.get("tool_choice")] if turn else None
            prefix = signature(prefix, role, _unmarked(block), settings)
            size += tokens(block.get("text") or _unmarked(block))
            ends.append((prefix, size))
        tried = [end for mark in marks for end in ends[max(0, mark + 1 - LOOKBACK) : mark + 1]]
        read = max((length for prefix, length in tried if prefix in self._cached), default=0)
        least = self._listed.get("prompt_cache_min_tokens", 1024)
        stored = dict(ends[mark] for mark in marks if ends[mark][1] >= least)
        self._cached.update(stored)
        written = max([read, *stored.values()]) - read
        return {
            "input_tokens": size - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
        }

    def error_body(self, error):
        kinds = {400: "invalid_request_error", 429: "rate_limit_error", 529: "overloaded_error"}
        kind = kinds.get(error.status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": error.message}}


def _schema(body):
    shape = body.get("output_format") or body.get("output_config", {}).get("format")
    return shape and shape["schema"]


def _parts(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _blocks(body):
    """In the order in which they are cached."""
    yield from (("tools", tool) for tool in body.get("tools", ()))
    yield from (("system", block) for block in _parts(body.get("system", [])))
    for message in body["messages"]:
        yield from ((message["role"], block) for block in _parts(message["content"]))


def _unmarked(block):
    return {name: value for name, value in block.items() if name != "cache_control"}


def _messages(body):
    if body.get("system"):
        yield {"role": "system", "content": text_of(body["system"])}
    for message in body["messages"]:
        blocks = _parts(message["content"])
        for block in (block for block in blocks if block["type"] == "tool_result"):
            result = text_of(block["content"])
            yield {"role": "tool", "tool_call_id": block["tool_use_id"], "content": result}
        calls = [
            tool_call(block["id"], block["name"], json.dumps(block["input"]))
            for block in blocks
            if block["type"] == "tool_use"
        ]
        if calls or text_of(blocks):
            yield {"role": message["role"], "content": text_of(blocks), "tool_calls": calls}
