"""One attempt at one call, from plain data to plain data, so that it can run on any machine."""

import asyncio
import contextlib
import copy
import gc
import importlib
import os
from collections.abc import Awaitable, Callable
from typing import Any, NotRequired
from urllib.parse import parse_qsl, urlsplit

from colosseum.llm.catalog import OLLAMA, introduce, passed_as_given, uses_responses
from colosseum.llm.completions import Asked, Reply, bill_in, blank_reply, read, with_parts_joined
from colosseum.llm.failures import Failure, describe
from colosseum.llm.providers import is_foreign, load_litellm
from colosseum.llm.redaction import basic_credentials, public_url, secrets_of
from colosseum.llm.replies import safe
from colosseum.llm.wire import Wire

__all__ = ["Reply", "Request", "Transport", "send", "warm"]


class Request(Asked):
    model: str
    """As `provider/model`."""
    api_base: str | None
    api_key: str | None
    timeout: float
    context_tokens: NotRequired[int]
    """The context that the prompt was fitted to."""


Transport = Callable[[Request], Awaitable[Reply | Failure]]


async def send(request: Request) -> Reply | Failure:
    """The default transport. It never retries, and never raises for a failed call."""
    litellm, secrets = load_litellm(), _secrets_in(request)
    extra = request["body"].get("extra_body", {})
    wire = Wire()
    try:
        introduce(request["model"])
        # The library's own time-out restarts with every byte that arrives.
        async with asyncio.timeout(request["timeout"] + 1), contextlib.AsyncExitStack() as stack:
            arguments = _litellm_arguments(request)
            if client := _client_with_query(request, arguments):
                arguments["client"] = await stack.enter_async_context(client)
            if "input" in arguments:
                return _read_embeddings(await litellm.aembedding(**arguments), request)
            response = await _complete(_for_provider(arguments, request), wire)
        result = read(response, wire.received, request, secrets)
    except Exception as error:
        failure = describe(error, secrets)
        if failure["error"] == "content_policy" and "input" not in request["body"]:
            return blank_reply() | {"refusal": safe(failure["detail"])}
        if bill := bill_in(wire.received):
            failure["bill"] = bill
        return failure
    if "error" not in result:
        result["dropped"] = wire.dropped(request["body"], extra)
    return result


async def _complete(arguments: dict[str, Any], wire: Wire) -> Any:
    litellm = load_litellm()
    try:
        with wire.listening():
            return await litellm.acompletion(**arguments)
    except Exception:
        if (joined := with_parts_joined(wire.received)) is None:
            raise
        response = litellm.ModelResponse(**joined)
        # It raises a plain exception for a model that it has no price for.
        with contextlib.suppress(Exception):
            cost = litellm.completion_cost(response, model=arguments["model"])
            response.hidden_params["response_cost"] = cost
        return response


def _for_provider(arguments: dict[str, Any], request: Request) -> dict[str, Any]:
    """With the settings in the form in which litellm passes them on to this provider."""
    model, extra = request["model"], copy.deepcopy(arguments.pop("extra_body", {}))
    native = not model.startswith(("openai/", "hosted_vllm/", "openrouter/"))
    if native and "claude" in model and "thinking" in extra:
        # litellm fits the rest of the request to Claude's thinking only if it knows of it.
        arguments["thinking"] = extra.pop("thinking")
    if model.startswith("ollama/"):
        # litellm's route to Ollama's other API hides that a reply was cut off.
        arguments["model"] = model.replace("ollama/", "ollama_chat/", 1)
        introduce(arguments["model"])
    if model.startswith(OLLAMA) and "context_tokens" in request:
        arguments["num_ctx"] = request["context_tokens"]
    if summary := arguments.pop("reasoning_summary", None):
        arguments["reasoning_effort"] = {
            "effort": arguments["reasoning_effort"],
            "summary": summary,
        }
    if "reasoning_effort" in arguments:
        arguments["allowed_openai_params"] = passed_as_given(model)
    for name, own in _own_fields(model, arguments).items():
        if isinstance(given := extra.get(name), dict):
            extra[name] = own | given
    return arguments | ({"extra_body": extra} if extra else {})


def _own_fields(model: str, arguments: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Our settings in those objects of the body that litellm lets an extra one replace whole."""
    if model.startswith(OLLAMA):
        names = {name: name for name in ("num_ctx", "temperature", "top_p", "seed")}
        names |= dict.fromkeys(("max_tokens", "max_completion_tokens"), "num_predict")
        return {"options": {names[name]: arguments[name] for name in names if name in arguments}}
    fields = {}
    if uses_responses(model):
        if shape := arguments.get("response_format"):
            fields["text"] = {"format": {"type": shape["type"], **shape.get("json_schema", {})}}
        if effort := arguments.get("reasoning_effort"):
            fields["reasoning"] = effort if isinstance(effort, dict) else {"effort": effort}
    return fields


_warmed = False


async def warm() -> None:
    """Do the imports and set-up that would otherwise delay the first call. Nothing is sent."""
    global _warmed
    if _warmed:
        return
    litellm = await asyncio.to_thread(load_litellm)
    importlib.import_module("openai.resources.chat")
    messages = [{"role": "user", "content": "ready?"}]
    introduce("openai/warm")
    await litellm.acompletion(model="openai/warm", messages=messages, mock_response="ready")
    litellm.get_supported_openai_params("gpt-4o", "openai")
    # A full collection of litellm's objects would hold up every call in flight.
    gc.freeze()
    _warmed = True


def _usual_key(request: Request) -> str | None:
    return os.environ.get(f"{request['model'].partition('/')[0].upper()}_API_KEY")


def _secrets_in(request: Request) -> list[str]:
    return secrets_of(request["api_base"], [request["api_key"], _usual_key(request)])


def _litellm_arguments(request: Request) -> dict[str, Any]:
    arguments = {
        **request["body"],
        "model": request["model"],
        "api_key": request["api_key"],
        "timeout": request["timeout"],
        "max_retries": 0,
        "drop_params": False,
    }
    if (url := request["api_base"]) is None:
        return arguments
    parts = urlsplit(url)
    base = public_url(url)
    compatible = request["model"].startswith("openai/")
    if compatible:
        arguments["api_base"] = base.removesuffix("/chat/completions")
    else:
        arguments["api_base"] = f"{base}?{parts.query}" if parts.query else base
    if credentials := basic_credentials(url):
        arguments["extra_headers"] = {"Authorization": f"Basic {credentials}"}
    if not request["api_key"] and is_foreign(request["model"], url):
        # Given no key, litellm would send the provider's own from the environment.
        arguments["api_key"] = "none"
    return arguments


def _client_with_query(request: Request, arguments: dict[str, Any]) -> Any:
    """A client for an address with a query, after which litellm's own would append the path."""
    query = urlsplit(request["api_base"] or "").query
    if not (query and request["model"].startswith("openai/")):
        return None
    return importlib.import_module("openai").AsyncOpenAI(
        base_url=arguments["api_base"],
        api_key=arguments["api_key"] or _usual_key(request),
        default_query=dict(parse_qsl(query)),
        max_retries=0,
    )


def _read_embeddings(response: Any, request: Request) -> Reply:
    tokens = getattr(response.usage, "prompt_tokens", 0)
    reply = blank_reply(tokens or sum(map(len, request["body"]["input"])) // 4)
    reply["embeddings"] = list(response.data or ())
    return reply
