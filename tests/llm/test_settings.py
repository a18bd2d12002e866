import pytest
from pydantic import ValidationError

from colosseum.llm.model import Stop
from colosseum.llm.settings import ModelSettings
from tests.llm.calls import numbered, run, settings
from tests.loopback import Error, Loopback

KEY = "made-up-Secret-1234"


@pytest.mark.parametrize("place", ["api_key", "api_key_env", "usual", "password", "query"])
def test_a_key_reaches_the_server_and_nothing_else(place, tmp_path, monkeypatch, capfd, caplog):
    heard = []

    def echo(request):
        heard.append(f"{request.headers['authorization']} {request.path}")
        return Error(401, heard[-1]) if request.number else f'{{"word": "{heard[-1]}"}}'

    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY" if place == "usual" else "TEAM_KEY", KEY)
    with Loopback(echo) as server:
        given = {
            "api_key": {"api_key": KEY},
            "api_key_env": {"api_key_env": "TEAM_KEY"},
            "usual": {},
            "password": {"api_base": server.url.replace("//", f"//ann:{KEY}@")},
            "query": {"api_base": f"{server.url}?key={KEY}"},
        }
        if place == "usual":
            monkeypatch.setenv("OPENAI_API_BASE", server.url)
        chosen = settings(server, **given[place])
        result = run(chosen, numbered(2), cache=tmp_path / "calls")
    secret = heard[0].split()[1] if place == "password" else KEY
    assert secret in heard[0]
    assert isinstance(result[0][1], Stop)
    stored = (tmp_path / "calls").read_text()
    shown = f"{result} {chosen!r} {chosen.model_dump()} {stored} {capfd.readouterr()} {caplog.text}"
    assert secret not in shown
    assert KEY not in shown


@pytest.mark.parametrize("field", ["api_base", "api_key_env", "apikey"])
def test_a_key_in_the_wrong_place_is_not_repeated(field):
    with pytest.raises(ValidationError, match=field) as caught:
        ModelSettings(**{field: KEY})
    assert KEY not in str(caught.value)


def test_identity_is_only_what_changes_replies():
    chosen = ModelSettings(name="m", temperature=0, api_key=KEY, retries=1, input_price=2)
    assert chosen.identity() == {"name": "m", "temperature": 0}


@pytest.mark.parametrize("name", ["openai/gpt-4o", "anthropic/claude-sonnet-4-5"])
def test_a_hosted_model_without_a_key_stops_at_once(name, monkeypatch):
    provider = name.partition("/")[0].upper()
    for variable in ("API_KEY", "AUTH_TOKEN", "BASE_URL"):
        monkeypatch.delenv(f"{provider}_{variable}", raising=False)
    with Loopback() as server:
        monkeypatch.setenv(f"{provider}_API_BASE", server.url)
        (stop,), *_ = run(ModelSettings(name=name, backoff=0))
    assert isinstance(stop, Stop)
    assert "key is missing" in str(stop)
    assert not server.requests
