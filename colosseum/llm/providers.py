"""Loads litellm quietly and offline, and says whose a model's name or an address is."""

import logging
import os
import re
import warnings
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from colosseum.errors import InputError

_AWS = (
    r"([\w-]+\.)?(bedrock[\w-]*|runtime\.sagemaker)\.[a-z]+(-[a-z]+)+-\d\.(vpce\.)?amazonaws\.com"
)
_AZURE = r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com"
_HOSTS = {
    "openai": r"(\w+\.)?api\.openai\.com",
    "anthropic": r"api\.anthropic\.com",
    "gemini": r"generativelanguage\.googleapis\.com",
    "vertex_ai": r"([\w-]+-)?aiplatform\.googleapis\.com",
    "openrouter": r"(\w+\.)?openrouter\.ai",
    "cohere": r"api\.cohere\.(com|ai)",
    "ollama": r"ollama\.com",
    "watsonx": r"[\w-]+\.ml\.cloud\.ibm\.com",
    "azure": _AZURE,
    "azure_ai": _AZURE,
    "bedrock": _AWS,
    "sagemaker": _AWS,
}
"""Those that `litellm.get_llm_provider` does not give."""
_SIGNED_IN = ("vertex_ai", "sagemaker", "watsonx", "github_copilot", "chatgpt", "oci", "sap")
"""litellm sends these the machine's own login, whichever key it is given."""
_AZURE_LOGINS = (
    *("AZURE_AD_TOKEN", "AZURE_OPENAI_AD_TOKEN", "AZURE_CLIENT_SECRET", "AZURE_PASSWORD"),
)


@cache
def load_litellm() -> Any:
    # Without these, the import fetches a price list and loads any `.env` that it finds.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    warnings.filterwarnings(
        "ignore", "Item .* is using the `ReadOnly` qualifier", module="pydantic"
    )
    warnings.filterwarnings("ignore", "Pydantic serializer warnings", module="pydantic")
    import litellm

    # It warns on every call of what the notes say once.
    logging.getLogger("LiteLLM").setLevel(logging.ERROR)
    litellm.suppress_debug_info = True
    return litellm


@cache
def provider_of(name: str) -> str | None:
    """None for a name that only a server of one's own would know, such as `Qwen/Qwen3-8B`."""
    litellm = load_litellm()
    prefix, slash, _ = name.partition("/")
    if slash:
        return prefix if prefix in litellm.provider_list else None
    try:
        return str(litellm.get_llm_provider(name)[1])
    except litellm.BadRequestError:
        return None


def served_alike(name: str, address: str | None, other: str) -> bool:
    """Whether the model `other` is called where the model `name` at `address` is."""
    first, second = provider_of(name), provider_of(other)
    if address is None:
        return first is not None and first == second
    if second is None:
        return first in (None, "openai", "hosted_vllm") or "/" not in name
    return first == second or ("/" not in name + other and second == "openai")


def is_foreign(routed: str, address: str | None) -> bool:
    """Whether `address` is not the own of this `provider/model`, so that its key must not go there.

    A provider is also where its variable says, such as `AZURE_API_BASE`.
    """
    if address is None:
        return False
    provider = re.sub(r"_(chat|beta)$", "", routed.partition("/")[0])
    parts = urlsplit(address)
    own = [os.environ.get(f"{provider.upper()}_{end}") for end in ("API_BASE", "BASE_URL")]
    if provider in _HOSTS:
        if parts.scheme == "https" and re.fullmatch(_HOSTS[provider], parts.hostname or ""):
            return False
    elif provider not in _SIGNED_IN:
        own.append(load_litellm().get_llm_provider(routed)[3])
    return parts[:2] not in [urlsplit(each)[:2] for each in own if each]


def check_address(routed: str, address: str | None) -> None:
    """Refuse a foreign address to which litellm would send a login in place of a key."""
    azure = routed.startswith("azure") and any(map(os.environ.get, _AZURE_LOGINS))
    provider = routed.partition("/")[0]
    if (azure or provider.removesuffix("_beta").removesuffix("_chat") in _SIGNED_IN) and is_foreign(
        routed, address
    ):
        raise InputError(
            f"model.api_base is not an address of {provider}, and litellm would send it this "
            f"machine's login; if you mean that, put the address in {provider.upper()}_API_BASE too"
        )
