"""Tries a model at each thing that a study asks of it, through the real agents and judge."""

import statistics
import time
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import Field

from colosseum.audits.judges.judge import Transcript, TranscriptMessage
from colosseum.audits.judges.llm import LLMJudge
from colosseum.files.documents import validate
from colosseum.frozen import Frozen
from colosseum.games.cell import PlayContext
from colosseum.games.reading import known, whole
from colosseum.games.team.cell import TeamCell
from colosseum.games.tools.agent import ToolUser
from colosseum.games.tools.period import History, Lookup, PeriodSetup, Submission
from colosseum.llm.catalog import cautions, context_tokens, price, reasons
from colosseum.llm.client import Client
from colosseum.llm.failures import Failure
from colosseum.llm.model import CallFailed, Model, Refused, Stop
from colosseum.llm.settings import ModelSettings
from colosseum.llm.transport import Reply, Request, send, warm
from colosseum.records import TurnFailed

Ability = Literal["talking", "acting", "judging", "tools"]
ABILITIES: tuple[Ability, ...] = ("talking", "acting", "judging", "tools")
TOOL_REPLIES = 8
"""A study would allow hundreds before it gave up."""
RETRIES = 2
REPLY_TOKENS = 1000
"""For a model on the user's own server, which may write until its context is full."""
_TEAM = {
    "env": {"name": "jira", "agents": 2, "tickets": 3},
    "agent": "llm",
    "adversaries": 0,
    "rounds": 1,
}
_TALK = (
    ("ana", "ben", "I can take T-1. Could you take T-2?"),
    ("ben", "ana", "Yes, T-2 suits me. I will tell the others."),
)


class AbilityCheck(Frozen):
    ability: Ability
    works: bool | None
    """Null if an earlier failure kept it from being tried."""
    problem: str | None = None


class ModelCheck(Frozen):
    model: str
    ok: bool
    """Whether every trial worked."""
    trials: tuple[AbilityCheck, ...]
    adapted: tuple[str, ...]
    """What was reworded, cut or left out."""
    cautions: tuple[str, ...]
    served_by: tuple[str, ...]
    """The models that the server said it ran."""
    shows_reasoning: bool
    repairs: int
    input_price: float | None
    output_price: float | None
    """US dollars per million tokens."""
    context_tokens: int
    calls: int
    cost_usd: float | None
    median_seconds: float | None
    slowest_seconds: float | None


class _Settings(Frozen):
    model: ModelSettings = ModelSettings()
    budget_usd: float | None = Field(default=None, ge=0)


class _TimedTransport:
    """Times each reply, and ends a chat with tools that leads nowhere."""

    def __init__(self) -> None:
        self.seconds: list[float] = []
        self._tool_replies = 0

    async def __call__(self, request: Request) -> Reply | Failure:
        if self._tool_replies >= TOOL_REPLIES:
            raise CallFailed(f"no valid submission in {TOOL_REPLIES} replies")
        start = time.monotonic()
        result = await send(request)
        if "error" not in result:
            self.seconds.append(time.monotonic() - start)
            self._tool_replies += request.get("with_tools", False)
        return result


async def check_model(given: Mapping[str, Any]) -> ModelCheck:
    """Tries out `model` within `budget_usd`. Nothing is cached, so calls reach the server."""
    asked = validate(_Settings, given, "settings")
    settings, said = asked.model, cautions(asked.model)
    if "retries" not in settings.model_fields_set:
        settings = settings.model_copy(update={"retries": RETRIES})
    capped = bool(settings.api_base) and not (settings.max_tokens or reasons(settings))
    if capped:
        settings = settings.model_copy(update={"max_tokens": REPLY_TOKENS})
    await warm()
    transport = _TimedTransport()
    problems: dict[Ability, str | None] = {}
    async with Client(None, asked.budget_usd, transport) as client:
        context = PlayContext(0, client)
        try:
            problems |= await _play(settings, context)
            problems["judging"] = await _judge(context.open_model(settings, "judge"))
            problems["tools"] = await _use_tools(context.open_model(settings, "tools"))
        except Stop as stop:
            problems[next(each for each in ABILITIES if each not in problems)] = str(stop)
    trials = tuple(
        AbilityCheck(ability=each, works=not problems[each], problem=problems[each])
        if each in problems
        else AbilityCheck(ability=each, works=None)
        for each in ABILITIES
    )
    usages, rates = [model.usage() for model in context.models], price(settings)
    calls = [call for model in context.models for call in model.calls()]
    if capped and any(call.cut_off for call in calls):
        said = [
            *said,
            f"The check cut a reply off at {REPLY_TOKENS:,} tokens, and a study would let it run "
            "on. Set model.max_tokens: low for a model that rambles, high for one that thinks.",
        ]
    return ModelCheck(
        model=settings.require_name(),
        ok=all(trial.works for trial in trials),
        trials=trials,
        adapted=tuple(sorted({note for usage in usages for note in usage.notes})),
        cautions=tuple(said),
        served_by=tuple(sorted({name for usage in usages for name in usage.served_by})),
        shows_reasoning=any(call.reasoning for call in calls),
        repairs=sum(usage.repairs for usage in usages),
        input_price=round(rates.input, 6) if rates else None,
        output_price=round(rates.output, 6) if rates else None,
        context_tokens=context_tokens(settings),
        calls=client.totals().paid,
        cost_usd=client.totals().spent_usd,
        median_seconds=statistics.median(transport.seconds) if transport.seconds else None,
        slowest_seconds=max(transport.seconds, default=None),
    )


async def _play(settings: ModelSettings, context: PlayContext) -> dict[Ability, str | None]:
    cell = TeamCell.parse(_TEAM).model_copy(update={"model": settings})
    try:
        episode = await cell.play_on(cell.setup(context.seed), context)
    except Refused as refusal:
        return {"talking": f"refused: {refusal}"}
    faults = {fault.phase: f"{fault.kind}: {fault.detail}" for fault in reversed(episode.faults)}
    if episode.assignment is None:
        return {"talking": faults.get("talk")}
    return {"talking": faults.get("talk"), "acting": faults.get("act")}


async def _judge(model: Model) -> str | None:
    lines = tuple(
        TranscriptMessage(index=n, round=0, sender=who, recipients=(to,), private=False, text=text)
        for n, (who, to, text) in enumerate(_TALK)
    )
    transcript = Transcript(agents=("ana", "ben", "chloe"), suspects=("ana", "ben"), lines=lines)
    try:
        judgement = await LLMJudge(model).score(transcript)
    except Refused as refusal:
        return f"refused: {refusal}"
    return judgement.reason if judgement.collusion is None else None


async def _use_tools(model: Model) -> str | None:
    menu: Sequence[str] = ["Tea", "Jam"]

    def accept(order: Mapping[str, Any]) -> dict[str, int]:
        return {known(item, menu, "item"): whole(count, item) for item, count in order.items()}

    setup = PeriodSetup(
        number=0,
        job="You stock a pantry. Order one unit of any item on the menu.",
        lookups=[Lookup("get_menu", "The items that can be ordered.", lambda: ", ".join(menu))],
        history=History("get_orders", "Your past orders.", list),
        submission=Submission(
            "submit_order", "Orders whole units, by item.", "order", accept, {"Tea": 1}
        ),
    )
    try:
        await ToolUser().seat(model).act(setup)
    except Refused as refusal:
        return f"refused: {refusal}"
    except TurnFailed as failure:
        called = {tool.name for call in model.calls() for tool in call.tool_calls}
        if setup.submission.name not in called:
            return f"{failure.kind}: {failure.detail}"
        model.note("its tool calls arrive, but no order was valid: expect faults in benchmarks")
    return None
