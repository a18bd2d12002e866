import pytest

from tests.fakes.anthropic import Anthropic
from tests.fakes.provider import Refusal
from tests.llm.test_providers import player
from tests.loopback import Error, Loopback, Reply, answer


def check(shell, server, *more):
    address = server.model["api_base"]
    return shell("colosseum", "check", "--model", server.name, "--api-base", address, *more)


def test_it_says_what_works_and_what_was_adapted(shell):
    with Anthropic(player) as server:
        thinking = ["model.extra.thinking.type=enabled", "model.extra.thinking.budget_tokens=1024"]
        ended = check(shell, server, *(f"--set={each}" for each in (*thinking, "model.seed=1")))
    assert ended.status == 0 and ended.out.count("works") == 4
    for words in ("claude-sonnet-4-5", "$3 in", "200,000 tokens", "not send seed", "and kept"):
        assert words in ended.out
    assert len(server.requests) < 10


@pytest.mark.parametrize(
    ("respond", "works"),
    [
        (lambda _: Error(401), [False, None, None, None]),
        (lambda request: "Hm." if request.tools else answer(request), [True, True, True, False]),
        (lambda request: Refusal() if request.tools else answer(request), [True] * 3 + [False]),
    ],
)
def test_it_exits_1_after_a_few_calls_if_a_study_would_fail(shell, respond, works):
    with Anthropic(respond) as server:
        ended = check(shell, server, "--json")
    assert (ended.status, [trial["works"] for trial in ended.lines[0]["trials"]]) == (1, works)
    assert len(server.requests) - ended.lines[0]["repairs"] <= 13


def test_it_needs_a_model(shell):
    ended = shell("colosseum", "check")
    assert ended.status == 2 and "--model" in ended.err


def test_a_model_that_never_stops_is_cut_off_and_the_check_says_so(shell):
    with Loopback(lambda request: Reply("and so on", "length")) as server:
        ended = shell("colosseum", "check", "--model", "openai/mock", "--api-base", server.url)
    assert ended.status == 1 and "cut a reply off at 1,000 tokens" in ended.out
    assert all(request.body.get("max_tokens") for request in server.requests)
