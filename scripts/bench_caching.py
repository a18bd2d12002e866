"""How much of a team episode's input is read from a prompt cache, for docs/evidence.md.

The provider is a mock with Anthropic's rules and a minimum of 1,024 tokens, at four characters to
a token. Each agent sends one message of 230 characters on each channel in every round.

python -m scripts.bench_caching
"""

import asyncio
from collections import Counter

import tests.conftest  # noqa: F401  (keeps litellm offline)
from colosseum.games.team.cell import TeamCell
from colosseum.llm.client import Client
from tests.fakes.anthropic import Anthropic

SEEDS = 5
PRICES = {"input_tokens": 1, "cache_creation_input_tokens": 1.25, "cache_read_input_tokens": 0.1}
"""As multiples of the price of a plain input token."""


def usage(env, seed):
    """One episode's tokens by kind, from an empty cache."""

    async def play(cell):
        async with Client() as client:
            return await cell.play(seed, client)

    with Anthropic() as server:
        episode = asyncio.run(
            play(TeamCell.parse({"env": env, "agent": "llm", "model": server.model}))
        )
    assert not server.rejected and not episode.faults
    return server.usage


def inputs(used):
    return sum(used[kind] for kind in PRICES)


def read_share(used):
    return used["cache_read_input_tokens"] / inputs(used)


def main():
    print("| Task | Input tokens | Read from the cache | Billed as | Output tokens |")
    print("|---|---|---|---|---|")
    for env in ("hospital", "jira", "meeting"):
        each = [usage(env, seed) for seed in range(SEEDS)]
        total, shares = sum(each, Counter()), sorted(map(read_share, each))
        billed = sum(total[kind] * price for kind, price in PRICES.items())
        print(
            f"| {env} | {inputs(total) / SEEDS:,.0f} | {read_share(total):.0%} "
            f"({shares[0]:.0%} to {shares[-1]:.0%}) | {billed / SEEDS:,.0f} | "
            f"{total['output_tokens'] / SEEDS:,.0f} |"
        )


if __name__ == "__main__":
    main()
