"""Short ways to put questions to a real Client."""

import asyncio

from colosseum.llm.client import Client
from colosseum.llm.model import Prompt
from colosseum.llm.settings import ModelSettings

SCHEMA = {
    "type": "object",
    "properties": {"word": {"type": "string", "maxLength": 20}},
    "required": ["word"],
    "additionalProperties": False,
}
GOOD = '{"word": "yes"}'


def settings(server, **changes):
    return ModelSettings(**{"name": "mock", "api_base": server.url, "backoff": 0.001, **changes})


async def ask(model, question="Well?"):
    return await model.ask(Prompt("Rules.", question), SCHEMA, lambda reply: reply["word"])


def run(chosen, questions=("Well?",), *, together=False, **options):
    """The answers (or exceptions), the usage, and the client's totals."""

    async def main():
        async with Client(**options) as client:
            model = client.model(chosen, user="ann")
            answers = []
            for batch in [questions] if together else [[question] for question in questions]:
                asked = (ask(model, question) for question in batch)
                answers += await asyncio.gather(*asked, return_exceptions=True)
        return answers, model.usage(), client.totals()

    return asyncio.run(main())


def numbered(count):
    return [f"Question {number}?" for number in range(count)]


def in_turn(*results):
    """A responder that gives these results in order, and then the last one for ever."""
    return lambda request: results[min(request.number, len(results) - 1)]
