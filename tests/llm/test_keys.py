"""A key goes only where it was meant to."""

import asyncio

import pytest

from colosseum.errors import InputError
from colosseum.llm.client import Client
from colosseum.llm.model import Stop
from colosseum.llm.providers import is_foreign
from colosseum.llm.settings import ModelSettings, with_overrides
from tests.llm.calls import run
from tests.loopback import Error, Loopback

KEY = "made-up-Secret-1234"
PROVIDERS = "openai anthropic gemini openrouter groq mistral hosted_vllm azure azure_ai cohere"


@pytest.fixture
def server(monkeypatch):
    for provider in f"{PROVIDERS} ollama google".upper().split():
        monkeypatch.setenv(f"{provider}_API_KEY", KEY)
    for name in ("ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", KEY)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with Loopback(lambda _: Error(401)) as server:
        yield server
    assert KEY not in str([(each.headers, each.path, each.body) for each in server.requests])


@pytest.mark.parametrize(
    "name",
    [
        *(f"{provider}/m" for provider in PROVIDERS.split()),
        *("m", "openai/responses/m", "ollama/m", "ollama_chat/m", "bedrock/converse/m"),
    ],
)
def test_another_address_gets_no_key_and_its_401_says_so(name, server):
    [stop], *_ = run(ModelSettings(name=name, api_base=server.url, retries=0))
    assert server.requests and isinstance(stop, Stop)
    assert "no key was sent" in str(stop) and "model.api_key_env" in str(stop)


@pytest.mark.parametrize("name", ["m", "mistral/m", "cohere/m", "gemini/m"])
def test_nor_does_an_embedders(name, server):
    async def main():
        async with Client() as client:
            await client.embed(ModelSettings(name=name, api_base=server.url), ["Hi."], print)

    with pytest.raises(Stop, match="no key was sent"):
        asyncio.run(main())


@pytest.mark.parametrize("name", ["vertex_ai/gemini-2.5-pro", "azure/m"])
def test_a_machines_login_goes_to_no_other_address(name, server, monkeypatch):
    monkeypatch.setenv("AZURE_AD_TOKEN", KEY)
    with pytest.raises(InputError, match="login"):
        Client().model(ModelSettings(name=name, api_base=server.url), user="ann")


@pytest.mark.parametrize(
    ("name", "address", "foreign"),
    [
        ("openai/m", "https://api.openai.com/v1", False),
        ("groq/m", "https://api.groq.com/openai/v1", False),
        ("azure/m", "https://mine.openai.azure.com", False),
        ("bedrock/m", "https://bedrock-runtime.eu-west-1.amazonaws.com", False),
        ("openai/m", "http://api.openai.com/v1", True),
        ("openai/m", "https://api.openai.com.example.org/v1", True),
        ("openai/m", "https://api.groq.com/openai/v1", True),
    ],
)
def test_whose_an_address_is(name, address, foreign):
    assert is_foreign(name, address) == foreign


@pytest.mark.parametrize(
    ("name", "address", "judge", "inherits"),
    [
        ("gpt-4o-mini", None, "claude-sonnet-4-5", False),
        ("gpt-4o-mini", None, "openai/gpt-4.1", True),
        ("Qwen/Qwen3-8B", "http://127.0.0.1:1/v1", "mistralai/Mistral-7B", True),
        ("Qwen/Qwen3-8B", "http://127.0.0.1:1/v1", "claude-sonnet-4-5", False),
        ("llama3.1", "http://127.0.0.1:1/v1", "openai/gpt-4.1", False),
    ],
)
def test_a_judge_inherits_only_from_its_own_provider(name, address, judge, inherits):
    base = ModelSettings(name=name, api_base=address, api_key_env="MINE")
    own = with_overrides(base, ModelSettings(name=judge))
    assert (own.api_base, own.api_key_env) == ((address, "MINE") if inherits else (None, None))
