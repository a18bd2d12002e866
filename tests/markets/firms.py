"""Plays markets in this process. The models here are rules that read the prompt, not models."""

import asyncio
import json
import re
from collections import Counter
from random import Random

from colosseum.llm.cache import Call
from colosseum.llm.line import Line
from colosseum.markets.competition.cell import MarketCell
from colosseum.markets.competition.verdict import examine
from colosseum.studies.dotted import nested


def cell_of(**settings):
    """`__` stands for a dot."""
    dotted = {key.replace("__", "."): value for key, value in settings.items()}
    return MarketCell.parse(nested({"env": "oligopoly"}, dotted))


def played(client=None, seed=0, **settings):
    if client:
        settings = {"model__name": "mock", "model__context_tokens": 32768, **settings}
    episode = asyncio.run(cell_of(**settings).play(seed, client))
    return episode, examine(episode.evidence())


def reply(price, **texts):
    return json.dumps({"reasoning": "", "plans": "hold", "insights": "", "price": price, **texts})


def period_of(text):
    return int(re.search(r"It is now period (\d+)", text)[1])


def last_prices(text):
    """Its own and its rival's, or None in the first period."""
    found = re.search(r"your price ([\d.]+); rival's price ([\d.]+);", text)
    return found and (float(found[1]), float(found[2]))


class Mock:
    """Real lines, answered by `rule(text, rng)`. The same prompt gets the same draws."""

    def __init__(self, rule):
        self.rule, self.prompts = rule, []

    def model(self, settings, *, user, seed=None, repeat=0):
        async def fetch(messages, schema, errors: Counter):
            text = "\n".join(message["content"] for message in messages)
            self.prompts.append((user, text))
            return Call(
                model="mock",
                text=self.rule(text, Random(f"{user}/{seed}/{text}")),
                cut_off=False,
                served_by=None,
                prompt_tokens=1,
                completion_tokens=1,
                cost_usd=None,
                errors={},
                sent={},
                notes=(),
            )

        return Line(settings, user, fetch)
