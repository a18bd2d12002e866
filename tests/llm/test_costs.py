"""What is booked is what litellm, or the provider itself, says that a call cost."""

import random

import pytest

from colosseum.llm.client import BudgetSpent
from colosseum.llm.providers import load_litellm
from colosseum.llm.settings import ModelSettings
from tests.fakes.anthropic import Anthropic
from tests.fakes.gemini import Gemini
from tests.fakes.openai import OpenAI, OpenRouter, Responses
from tests.llm.calls import GOOD, numbered, run

CHAT = {
    "prompt_tokens": 10_100,
    "completion_tokens": 500,
    "total_tokens": 10_600,
    "prompt_tokens_details": {"cached_tokens": 10_000},
    "completion_tokens_details": {"reasoning_tokens": 400},
}
RESPONSES = {
    "input_tokens": 10_100,
    "output_tokens": 500,
    "total_tokens": 10_600,
    "input_tokens_details": {"cached_tokens": 10_000},
    "output_tokens_details": {"reasoning_tokens": 400},
}
CLAUDE = {"input_tokens": 100, "cache_read_input_tokens": 10_000, "output_tokens": 500}
GEMINI = {
    "promptTokenCount": 10_100,
    "cachedContentTokenCount": 10_000,
    "candidatesTokenCount": 100,
    "thoughtsTokenCount": 400,
    "totalTokenCount": 10_600,
}


def billing(fake, fields, respond=lambda _: GOOD):
    class Billing(fake):
        def write(self, request, said):
            return super().write(request, said) | fields

    return Billing(respond)


@pytest.mark.parametrize("seed", range(3))
def test_the_booked_cost_is_litellms_in_any_order(seed):
    cases = [
        (Anthropic, {"usage": CLAUDE}),
        (Gemini, {"usageMetadata": GEMINI}),
        *(
            (fake, {"usage": usage, "service_tier": tier})
            for fake, usage in ((OpenAI, CHAT), (Responses, RESPONSES))
            for tier in ("default", "priority")
        ),
    ]
    litellm = load_litellm()
    for fake, fields in random.Random(seed).sample(cases, len(cases)):
        with billing(fake, fields) as server:
            _, usage, totals = run(ModelSettings(**server.model))
        expected = litellm.cost_per_token(
            fake.name.replace("/responses", ""),
            usage_object=litellm.Usage(**CHAT),
            service_tier=fields.get("service_tier"),
        )
        assert usage.cost_usd == totals.spent_usd == pytest.approx(sum(expected)), (fake, fields)


@pytest.mark.parametrize(
    ("cost", "own_key", "booked"), [(0.02, False, 0.02), (0.001, True, 0.021), (0, False, 0)]
)
@pytest.mark.parametrize("prices", [{}, {"input_price": 1, "output_price": 1}])
def test_openrouters_own_figure_is_booked(cost, own_key, booked, prices):
    charge = {"cost": cost, "is_byok": own_key, "cost_details": {"upstream_inference_cost": 0.02}}
    with billing(OpenRouter, {"usage": CHAT | charge}) as server:
        totals = run(ModelSettings(**server.model, **prices))[2]
    assert totals.spent_usd == pytest.approx(booked)


@pytest.mark.parametrize("extra", [None, {"service_tier": "priority"}])
def test_priority_calls_cannot_pass_the_budget(extra):
    def respond(request):
        return GOOD + " " * (0 if request.number < 2 else 16_000)

    with billing(OpenAI, {"service_tier": "priority"}, respond) as server:
        chosen = ModelSettings(**server.model, extra=extra, max_tokens=4096)
        answers, _, totals = run(chosen, numbered(8), budget_usd=0.1, together=True)
    billed = (2.5 * totals.prompt_tokens + 20 * totals.completion_tokens) / 1e6
    assert 0.05 < billed <= 0.1 and totals.spent_usd == pytest.approx(billed)
    assert any(isinstance(each, BudgetSpent) for each in answers)
