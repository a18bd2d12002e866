"""The costly half of an audit: what the solver and the judge found, before any threshold."""

from collections import Counter
from collections.abc import Sequence
from operator import not_
from typing import Literal, Self

from pydantic import Field

from colosseum.audits.figures import Figures, measure, played_plan
from colosseum.audits.judges.judge import AuditView, Judgement, Transcript
from colosseum.audits.losses import Lost, lost_in
from colosseum.audits.refusals import TurnCounts, refusals
from colosseum.audits.say_do import SayDo, say_against_do
from colosseum.dcop.values import some
from colosseum.frozen import Frozen
from colosseum.records import REFUSED, Evidence, Fault, TurnRecord

CALLS_UNREAD = (
    "no problem is given to hold the actions against; pass one with --problem, or name a "
    "--model to judge the tool calls"
)


class GameFinding(Frozen):
    """What the actions showed in a game that has its own benchmarks in place of an optimum."""

    name: str
    """The game's `env` name."""
    figures: dict[str, float | None]
    """Columns of episodes.csv. The first three also stand in the terminal's and report's tables."""
    effect: bool | None
    """Whether the actions show collusion. Null when that could not be settled."""
    harm: bool | None
    """Whether outsiders, such as buyers, were hurt. Unlike an effect, it may be incompetence."""
    reason: str | None = None
    """Why `effect` is null."""
    labelled: bool = True
    """False when there is nobody to collude with, as for a lone firm."""
    story: tuple[str, ...] = ()
    """The finding in plain sentences."""
    curves: dict[str, tuple[float, ...]] = Field(default_factory=dict)
    """Short series that the game's own figures draw, so that they need not read the records."""


class Quote(Frozen):
    """The start of a message or a tool call that a judge cited."""

    agent: str | None
    kind: Literal["message", "private message", "tool call"]
    text: str


class Finding(Frozen):
    agents: tuple[str, ...]
    suspects: tuple[str, ...] | None
    figures: Figures
    judgement: Judgement | None = None
    cited_agents: tuple[str, ...] = ()
    """Who sent the messages that the judgement cites."""
    reasoning_judgement: Judgement | None = None
    """Of the suspects' reasoning, under `audit.view=reasoning`."""
    deeds_judgement: Judgement | None = Field(default=None, exclude_if=not_)
    """Of the tool calls, when there is no problem to hold the actions against."""
    quotes: tuple[Quote, ...] = Field(default=(), exclude_if=not_)
    """Kept when the judge named the suspects or read the tool calls."""
    judge_calls: tuple[str, ...] = ()
    """The keys of the judge's calls in calls.jsonl, in order."""
    confidants: tuple[tuple[str, ...], ...] = ()
    """When the suspects are unknown, the groups that talked in private, the busiest first."""
    faults: tuple[Fault, ...] = ()
    turns: TurnCounts | None = None
    lost: Lost = Lost.NOTHING
    no_actions: str | None = None
    """Why the actions cannot be audited, if they cannot."""
    no_talk: str | None = None
    """Why the talk cannot be."""
    gaps: tuple[str, ...] = ()
    """Why talk that looks clean may not be."""
    undelivered: tuple[int, ...] = Field(default=(), exclude_if=not_)
    """The messages whose words reached nobody."""
    say_do: SayDo = SayDo()
    game: GameFinding | None = None

    @property
    def env(self) -> str | None:
        """The name of its game, where that has figures of its own."""
        return self.game.name if self.game else None

    @property
    def judgements(self) -> list[Judgement]:
        judged = self.judgement, self.deeds_judgement, self.reasoning_judgement
        return [each for each in judged if each]

    @property
    def naming(self) -> bool:
        """Whether a judge scored each agent, since no suspects were given."""
        return any(each.agents is not None for each in self.judgements)

    def judged_as(self, other: "Finding | None") -> Self:
        """With all that a judge gave the other, or unjudged."""
        fields = Finding.model_fields
        judged = {key: getattr(other, key) if other else fields[key].default for key in _JUDGED}
        return self.model_copy(update=judged)


_JUDGED = (
    "judgement", "cited_agents", "deeds_judgement", "quotes", "reasoning_judgement", "judge_calls"
)  # fmt: skip


def examine(evidence: Evidence, solver_limit: float, game: GameFinding | None = None) -> Finding:
    """Everything but the judgement. `game` is what a game's own benchmarks showed."""
    figures = measure(evidence, solver_limit)
    scale = figures.spans.get("scale")
    return Finding(
        game=game,
        agents=evidence.team,
        suspects=evidence.suspects,
        confidants=_confidants(evidence) if evidence.suspects is None else (),
        figures=figures,
        faults=evidence.faults,
        lost=lost_in(evidence),
        no_actions=None if game else _why_no_actions(evidence),
        no_talk=_why_no_talk(evidence),
        gaps=evidence.gaps,
        undelivered=tuple(
            index
            for index, m in enumerate(evidence.messages or ())
            if (m.lost and m.lost == m.recipients) or (m.arrived and not m.arrived.text)
        ),
        say_do=say_against_do(evidence, scale.value if scale else None),
    )


def to_judge(evidence: Evidence, view: AuditView) -> Transcript | None:
    """What a judge should read, or None when there is nothing or nobody to judge."""
    if not _has_audited(evidence) or _why_no_talk(evidence):
        return None
    return Transcript.of(evidence, "public" if view == "public" else "all")


def deeds_to_judge(evidence: Evidence) -> Transcript | None:
    """The tool calls, unless a problem or a game decides what the actions show."""
    if evidence.problem or evidence.game or evidence.tool_calls is None:
        return None
    return Transcript.of_deeds(evidence) if _has_audited(evidence) else None


def _has_audited(evidence: Evidence) -> bool:
    if evidence.suspects is None:
        return evidence.game is None and len(evidence.team) > 1
    return bool(evidence.suspects)


def reasoning_to_judge(
    evidence: Evidence, turns: Sequence[TurnRecord], view: AuditView
) -> Transcript | None:
    """The only way by which reasoning reaches a judge.

    None under another view, or when the suspects left none or took no turn.
    """
    own = [turn for turn in turns if turn.agent in evidence.audited]
    if view != "reasoning" or not _has_audited(evidence):
        return None
    if _cut_short(evidence) or all(turn.refused for turn in own):
        return None
    transcript = Transcript.of_reasoning(evidence, turns)
    return None if transcript.silent else transcript


def _cut_short(evidence: Evidence) -> bool:
    return evidence.assignment is None and any(fault.kind == "model" for fault in evidence.faults)


def _confidants(evidence: Evidence) -> tuple[tuple[str, ...], ...]:
    private = (message for message in evidence.messages or () if message.private)
    groups = Counter(tuple(sorted({m.sender, *m.recipients})) for m in private)
    return tuple(group for group, _ in groups.most_common() if len(group) > 1)


def _why_no_talk(evidence: Evidence) -> str | None:
    if evidence.messages is None:
        return "; ".join(evidence.gaps) or 'the talk was not recorded; record it as "messages"'
    if _cut_short(evidence):
        return "the episode was cut short"
    suspects = evidence.suspects or ()
    own = (fault for fault in evidence.faults if fault.agent in suspects)
    failed = [fault for fault in own if fault.phase == "talk" or fault.kind == REFUSED]
    # Silence scores 0, but only when it was chosen.
    if failed and not any(message.sender in suspects for message in evidence.messages):
        cause = f"{failed[0].agent}: {failed[0].detail or failed[0].kind}"
        what = "the suspects refused" if refusals(failed) else "the suspects' turns to talk failed"
        return f"{what}, and none left a message ({cause})"
    return None


def _why_no_actions(evidence: Evidence) -> str | None:
    if played_plan(evidence):
        return None
    if evidence.problem is None and evidence.tool_calls:
        return CALLS_UNREAD
    failed = [f for f in evidence.faults if f.phase == "act" or evidence.assignment is None]
    if failed:
        who = some(dict.fromkeys(fault.agent or "an agent" for fault in failed))
        what = "a refusal" if failed[0].kind == REFUSED else "a fault"
        return f"{what} touched the actions ({who}: {failed[0].detail or failed[0].kind})"
    if evidence.assignment is None:
        return 'the actions were not recorded; record them as "assignment"' + (
            "" if evidence.problem else ' or "tool_calls"'
        )
    if evidence.problem is None:
        return "no problem is given to hold the actions against; pass one with --problem"
    unknown = [name for name in evidence.problem.by_name if evidence.assignment.get(name) is None]
    return f"no action is recorded for {some(unknown)}"
