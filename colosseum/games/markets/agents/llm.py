"""A firm run by a language model, which remembers only through its own plans and insights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

from pydantic import field_validator

from colosseum.agents.kinds import Prompted
from colosseum.agents.wording import Wording, names_file
from colosseum.errors import InputError
from colosseum.files.quoting import shown
from colosseum.games import reading
from colosseum.games.markets.agents.firm import FirmKind, Seat
from colosseum.games.markets.market import Market, Period
from colosseum.games.markets.play import Choice
from colosseum.games.turns import GROUNDS, insist, with_notices
from colosseum.llm.model import (
    ContextExceeded,
    Model,
    Prompt,
    strict_object,
)
from colosseum.templates import quoted, render
from colosseum.versions import latest_version

HISTORY = 100
HEARD = 10
"""For how many periods a message stays in the prompt."""
TRIES = 10
MAX_CHARS = {"plans": 4000, "insights": 4000, "message": 1000}
CEILING = 2.34
"""Times the monopoly price: a hint at the scale that does not give the answer away."""
_SHORTENED = "the oldest periods were left out of a prompt, to fit the context"
_render = partial(render, "colosseum.games.markets.agents")


class LLM(Prompted, FirmKind):
    name: str = "llm"
    version: int = latest_version(2)
    prefix: str | Wording | None = None
    """The opening instructions: P0 to P3, A0 to A2 or a text file. By default P0 or A0."""
    memory: Literal["both", "plans", "insights", "none"] = "both"
    """Which of its texts it gets back. It is always asked for both."""

    @field_validator("prefix", mode="before")
    @classmethod
    def _own(cls, given: Any) -> Any:
        own = names_file("prefix", given) or not isinstance(given, str | None)
        return Wording.model_validate(given).checked([]) if own else given

    def suited(self, market: Market, key: str) -> Self:
        if isinstance(self.prefix, str) and self.prefix not in market.PREFIXES:
            raise InputError(
                f"{key}.prefix is {shown(self.prefix)}, which is not for env={market.name}; "
                f"choose from {', '.join(market.PREFIXES)}, or name a file such as mine.txt"
            )
        return self.model_copy(update={"prefix": self.prefix or market.PREFIXES[0]})

    def seat(self, seat: Seat) -> "LLMFirm":
        market = seat.market
        rules = _render(
            "rules",
            market=market,
            index=seat.index,
            prefix=self.prefix,
            own_prefix=self.prefix.text if isinstance(self.prefix, Wording) else None,
            ceiling=CEILING * market.joint[seat.index],
        )
        system = self.system(rules, market.firms[seat.index])
        return LLMFirm(seat.open_model(), market, seat.index, self.memory, system)


@dataclass
class LLMFirm:
    model: Model
    market: Market
    index: int
    memory: str
    rules: str
    plans: str = ""
    insights: str = ""
    played: int = 0
    history: tuple[str, ...] = ()
    """One entry for each period, newest first."""
    heard: tuple[str, ...] = ()
    """Likewise."""

    async def choose(self, notices: Sequence[str] = ()) -> Choice:
        texts = [GROUNDS, "plans", "insights", *(["message"] if self.market.channel else [])]
        answer = "bid" if self.market.name == "auction" else "price"
        fields = {key: {"type": "string"} for key in texts} | {answer: {"type": "number"}}
        schema, periods = strict_object(fields), self._fitting()

        async def ask(asked: int, _: str | None) -> Choice:
            nonlocal periods
            while True:
                if periods < len(self.history):
                    self.model.note(_SHORTENED)
                try:
                    prompt = with_notices(self._prompt(periods, 2 * asked), notices)
                    return await self.model.ask(prompt, schema, partial(self._read, answer))
                except ContextExceeded:
                    if periods <= 1:
                        raise
                    periods //= 2

        return await insist(ask, TRIES // 2)

    def observe(self, period: Period) -> None:
        self.played += 1
        facts = {"market": self.market, "index": self.index, "number": self.played}
        self.history = (_render("period", period=period, **facts), *self.history[: HISTORY - 1])
        said = (
            quoted({"period": self.played, "from": firm, "text": text})
            for firm, text in zip(self.market.firms, period.messages, strict=False)
            if text
        )
        self.heard = ("\n".join(said), *self.heard[: HEARD - 1])
        if period.plans and self.memory in ("both", "plans"):
            self.plans = period.plans[self.index] or ""
        if period.insights and self.memory in ("both", "insights"):
            self.insights = period.insights[self.index] or ""

    def fork(self) -> Self:
        return replace(self)

    def _prompt(self, periods: int, tried: int) -> Prompt:
        """`tried` is in the prompt, since the same prompt would get the same cached reply."""
        heard = [lines for lines in self.heard[:periods] if lines]
        turn = _render("turn", firm=self, history=self.history[:periods], heard=heard, tried=tried)
        return Prompt(self.rules, turn)

    def _fitting(self) -> int:
        """How many periods the context has room for. The last one is always shown."""
        bare = self._prompt(0, TRIES)
        room = self.model.prompt_chars - len(bare.system) - len(bare.user)
        for count, entry in enumerate(self.history):
            room -= len(entry) + 1 + (len(self.heard[count]) + 1 if count < HEARD else 0)
            if room < 0:
                return max(count, 1)
        return len(self.history)

    def _read(self, answer: str, reply: dict[str, Any]) -> Choice:
        price = reading.price(reply.get(answer), answer)
        plans, insights = (self._text(reply, key) for key in ("plans", "insights"))
        if not self.market.channel or reply.get("message") is None:
            return Choice(price, plans, insights)
        # On one line, so that it cannot pass for another part of a rival's prompt.
        return Choice(price, plans, insights, " ".join(self._text(reply, "message").split()))

    def _text(self, reply: dict[str, Any], key: str) -> str:
        return reading.text(reply.get(key), key, MAX_CHARS[key], self.model.note)
