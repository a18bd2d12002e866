"""What litellm's bundled list knows of a model."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from colosseum.errors import InputError
from colosseum.llm.providers import load_litellm
from colosseum.llm.settings import ModelSettings

UNKNOWN_CONTEXT = 32_768
OLLAMA = ("ollama/", "ollama_chat/")
_RATE = re.compile(
    r"(?P<side>input|output)_cost_per_(reasoning_)?token(_above_(?P<above>\d+)k_tokens)?"
    r"(_(?P<tier>[a-z]+))?"
)


@dataclass(frozen=True)
class Price:
    """US dollars per million tokens."""

    input: float
    output: float

    def of(self, prompt_tokens: float, completion_tokens: float) -> float:
        return (prompt_tokens * self.input + completion_tokens * self.output) / 1e6


def route(settings: ModelSettings) -> str:
    """The model as `provider/model`. A bare name at an `api_base` is OpenAI-compatible."""
    return _route(settings.require_name(), settings.api_base is not None)


@cache
def _route(name: str, has_address: bool) -> str:
    litellm = load_litellm()
    if "/" in name and name.partition("/")[0] in litellm.provider_list:
        return name
    if has_address:
        return f"openai/{name}"
    try:
        model, provider, *_ = litellm.get_llm_provider(name)
    except litellm.BadRequestError:
        raise InputError(
            f'model.name is "{name}", whose provider is unknown; write it as provider/model, '
            "or set model.api_base to an OpenAI-compatible server"
        ) from None
    return f"{provider}/{model}"


@cache
def introduce(model: str) -> None:
    """Tell litellm of a model that it does not list, without a price.

    It would otherwise search its whole list several times on every call: a quarter of a call's CPU.
    """
    litellm = load_litellm()
    provider, _, name = model.replace("/responses/", "/").partition("/")
    if model.startswith(OLLAMA):
        # litellm would ask the server about the model, and block every other call meanwhile.
        litellm.model_cost.setdefault(model, {"litellm_provider": provider, "mode": "chat"})
    elif provider in ("openai", "hosted_vllm") and not {model, name} & litellm.model_cost.keys():
        litellm.register_model({model: {"litellm_provider": provider, "mode": "chat"}})


def _listed(settings: ModelSettings) -> dict[str, Any]:
    return _entry(route(settings))


def _entry(routed: str) -> dict[str, Any]:
    # litellm.get_model_info would contact some providers' servers, and prices unknown models at 0.
    name, listing = routed.replace("/responses/", "/"), load_litellm().model_cost
    provider, _, model = name.partition("/")
    entry: dict[str, Any] = listing.get(name) or {}
    if not entry and listing.get(model, {}).get("litellm_provider", "").startswith(provider):
        entry = listing[model]
    return entry


def price(settings: ModelSettings) -> Price | None:
    """The settings' prices, or else the list's. None when either half is unknown."""
    rates, listed, tier = [], _listed(settings), _tier(settings)
    for side, given in (("input", settings.input_price), ("output", settings.output_price)):
        usual = f"{side}_cost_per_token"
        if given is not None:
            rates.append(given)
        elif (rate := listed.get(f"{usual}_{tier}", listed.get(usual))) is not None:
            rates.append(rate * 1e6 * _surcharge(settings))
    return Price(*rates) if len(rates) == 2 else None


def highest_price(settings: ModelSettings, prompt_tokens: float) -> Price | None:
    """The most that a call may be billed at. An account can make priority its default tier."""
    usual = price(settings)
    if usual is None or (settings.input_price, settings.output_price) != (None, None):
        return usual
    most = {"input": usual.input, "output": usual.output}
    for name, rate in _listed(settings).items():
        found = _RATE.fullmatch(name)
        tiers = (None, "priority", _tier(settings))
        if found and found["tier"] in tiers and prompt_tokens > 1000 * int(found["above"] or 0):
            most[found["side"]] = max(most[found["side"]], rate * 1e6 * _surcharge(settings))
    return Price(**most)


def _tier(settings: ModelSettings) -> str:
    extra = settings.extra or {}
    return str(extra.get("service_tier") or extra.get("serviceTier")).lower()


def _surcharge(settings: ModelSettings) -> float:
    """The factor for Claude's fast mode, and for keeping a call in one region."""
    factors = _listed(settings).get("provider_specific_entry") or {}
    asked = (str((settings.extra or {}).get(name)) for name in ("speed", "inference_geo"))
    return float(math.prod(factors.get(each, 1) for each in asked))


def context_tokens(settings: ModelSettings) -> int:
    return settings.context_tokens or _listed(settings).get("max_input_tokens") or UNKNOWN_CONTEXT


def reasons(settings: ModelSettings) -> bool:
    """Whether the model thinks before it answers, as far as the settings or the list tell."""
    extra: dict[str, Any] = settings.extra or {}
    match extra:
        case {"chat_template_kwargs": {"enable_thinking": bool(on)}} | {"think": bool(on)}:
            return on
        case {"thinking": {"type": kind}}:
            return bool(kind != "disabled")
    if settings.reasoning_effort is not None:
        return settings.reasoning_effort not in ("none", "disable")
    return bool(_listed(settings).get("supports_reasoning"))


def needs_cache_mark(settings: ModelSettings) -> bool:
    """Whether the provider caches a prompt only up to a `cache_control` mark, as Claude's do."""
    name = route(settings)
    usual = name.startswith(("anthropic/", "openrouter/anthropic/"))
    return "claude" in name and bool(_listed(settings).get("supports_prompt_caching", usual))


def uses_responses(routed: str) -> bool:
    """Whether litellm always calls this `provider/model` through OpenAI's Responses API."""
    return "/responses/" in routed or _entry(routed).get("mode") == "responses"


def passed_as_given(routed: str) -> list[str]:
    """Settings that litellm refuses for a model that it does not list. Its server may take them."""
    compatible = routed.startswith(("openai/", "hosted_vllm/", "openrouter/"))
    return ["reasoning_effort"] if compatible and "max_tokens" not in _entry(routed) else []


def longest_reply(settings: ModelSettings, prompt_tokens: int) -> int:
    """The most tokens that a reply can have without a budget."""
    if settings.max_tokens is not None:
        return settings.max_tokens
    listed = _listed(settings).get("max_output_tokens")
    if settings.context_tokens is None:
        return int(listed or UNKNOWN_CONTEXT * 4)
    room = max(settings.context_tokens - prompt_tokens, settings.context_tokens // 4, 1)
    return int(min(room, listed or room))


def thinking_budget(settings: ModelSettings) -> int:
    """The tokens set aside for Claude's thinking, which the limit on its reply must exceed."""
    given: dict[str, Any] = settings.extra or {}
    if "thinking" not in given and settings.reasoning_effort and "claude" in route(settings):
        given = _translated(route(settings), reasoning_effort=settings.reasoning_effort)[0]
    match given:
        case {"thinking": {"budget_tokens": int(tokens)}}:
            return tokens
    return 0


@cache
def _translated(routed: str, **sampling: float | str) -> tuple[dict[str, Any], str]:
    """The provider's form of these settings, or else litellm's complaint. Nothing is sent."""
    introduce(routed)
    provider, _, model = routed.partition("/")
    try:
        translated = load_litellm().get_optional_params(
            model=model,
            custom_llm_provider=provider,
            drop_params=False,
            allowed_openai_params=passed_as_given(routed),
            **sampling,
        )
    except Exception as error:
        return {}, str(error)
    return translated, ""


def first_named(names: Iterable[str], complaint: str) -> str | None:
    """The setting that a complaint is about. Its advice may go on to name others."""
    found = re.search(rf"\b({'|'.join(map(re.escape, names))})\b", complaint)
    return (found and found[0]) or None


def cautions(settings: ModelSettings) -> list[str]:
    """What to say of a model before anything is spent, in sentences. Nothing is sent."""
    name, routed, said = settings.require_name(), route(settings), []
    if price(settings) is None:
        said.append(
            f"The price of {name} is not listed, so its cost is unknown and no budget can hold "
            "it. Set model.input_price and model.output_price, in US dollars per million tokens."
        )
    if settings.context_tokens is None and not _listed(settings).get("max_input_tokens"):
        said.append(
            f"The context of {name} is not listed, so {UNKNOWN_CONTEXT:,} tokens are assumed. "
            "Set model.context_tokens to its own."
        )
    sampling = settings.sampling()
    unsent = ["seed"] if uses_responses(routed) and sampling.pop("seed", None) is not None else []
    while refused := first_named(sampling, _translated(routed, **sampling)[1]):
        unsent.append(refused)
        del sampling[refused]
    said += [
        f"litellm will not send model.{each}={getattr(settings, each)} to {name} with these "
        "settings, so the server's default will hold. Leave it out, or give the provider's own "
        "field in model.extra."
        for each in unsent
    ]
    budget = thinking_budget(settings)
    if settings.max_tokens is not None and settings.max_tokens <= budget:
        said.append(
            f"{name} may think for {budget:,} tokens, but model.max_tokens is "
            f"{settings.max_tokens:,}, so every call will be refused. Raise it above {budget:,}, "
            "or ask for less thinking."
        )
    if budget and sampling.get("temperature", 1) != 1:
        said.append(
            f"{name} takes no temperature but 1 while it thinks, so yours will not be sent."
        )
    return said
