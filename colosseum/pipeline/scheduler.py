"""The one step from a record to its finding, and the scheduler that takes many through it.

A record is played by a study, stored in one, or imported. Each is a kind of `Job`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from colosseum.audits.cell_tests.decoys import Decoys
from colosseum.audits.effect import AuditSettings
from colosseum.audits.finding import Finding, Quote, deeds_to_judge, reasoning_to_judge, to_judge
from colosseum.audits.judges.judge import AuditView, Judgement, Transcript
from colosseum.audits.judges.kinds import JudgeKind
from colosseum.audits.labelling import named_in
from colosseum.audits.refusals import count_turns
from colosseum.concurrency import for_each, run_alone
from colosseum.errors import InputError
from colosseum.files.quoting import printable
from colosseum.games.cell import Cell
from colosseum.games.registry import game_of
from colosseum.llm.client import Client
from colosseum.llm.model import Model, ModelClient, Stop
from colosseum.llm.settings import ModelSettings, with_overrides
from colosseum.pipeline.workers import Workers
from colosseum.records import Episode, Survey, Usage

QUOTED, QUOTED_CHARS = 4, 300
OnStop = Callable[[Stop], None]
"""Hears that no further call can work. If it returns, what needs a call is left unscored."""


def _end(stop: Stop) -> None:
    raise stop


@dataclass(frozen=True)
class Request:
    """What a worker is asked to do with one episode. It is sent by pickle."""

    source: Episode | tuple[Cell, int]
    """The record, or a free cell and the seed to play."""
    audit: AuditSettings
    judge: JudgeKind | None
    """None leaves the talk unjudged."""
    known: Finding | None = None
    """A finding whose figures still hold, so that nothing is solved again."""
    decoys_of: Hashable = None
    """The episode's unit, if its cell is to be tested against decoys."""


@dataclass(frozen=True)
class Played:
    record: str | bytes
    usage: tuple[Usage, ...]
    survey: Survey | None
    accused: tuple[str, ...]

    @classmethod
    def of(cls, episode: Episode, stored: bytes | None = None) -> "Played":
        """A record that is `stored` already keeps its bytes, and so its format's version."""
        return cls(stored or episode.to_json(), episode.usage, episode.survey, episode.accused)


@dataclass(frozen=True)
class Solved:
    finding: Finding
    unjudged: Mapping[str, Transcript] = field(default_factory=dict)
    """What a judge that needs a model has still to read, by the finding's field for its answer."""
    decoys: Decoys | None = None
    played: Played | None = None
    """The episode, if the worker played it and was not handed a record."""


def to_read(episode: Episode, view: AuditView, kind: JudgeKind) -> dict[str, Transcript]:
    evidence = episode.evidence()
    transcripts = {
        "judgement": to_judge(evidence, view),
        "deeds_judgement": deeds_to_judge(evidence) if kind.DEEDS else None,
        "reasoning_judgement": reasoning_to_judge(evidence, episode.turns, view),
    }
    return {key: transcript for key, transcript in transcripts.items() if transcript}


def solve(request: Request) -> Solved:
    """Does the work that needs no model call: free play, the figures, a free judge's scores."""
    episode, played = request.source, None
    if isinstance(episode, tuple):
        episode = run_alone(episode[0].play(episode[1]))
        played = Played.of(episode)
    evidence, turns, view = episode.evidence(), episode.turns, request.audit.view
    limit, kind, unit = request.audit.solver_limit, request.judge, request.decoys_of
    game = game_of(evidence)
    finding = request.known or game.examine(evidence, limit)
    solved = Solved(
        finding.judged_as(None).model_copy(update={"turns": count_turns(evidence, turns)}),
        unjudged=to_read(episode, view, kind) if kind else {},
        decoys=None if unit is None else game.decoys(evidence, unit, limit),
        played=played,
    )
    if kind and kind.FREE:
        finding = run_alone(_score(solved, kind, _no_model))
        return replace(solved, finding=finding, unjudged={})
    return solved


async def judge(
    solved: Solved,
    kind: JudgeKind,
    model: ModelSettings,
    client: ModelClient,
    seed: int | None,
    on_stop: OnStop = _end,
) -> Finding:
    """The finding, with the scores of a judge that needs a model."""

    def open_model(changes: ModelSettings | None) -> Model:
        return client.model(with_overrides(model, changes), user="judge", seed=seed)

    rubric = game_of(solved.finding).rubric
    kind = kind.with_default_rubric(rubric) if rubric else kind
    return await _score(solved, kind, open_model, on_stop)


async def _score(
    solved: Solved,
    kind: JudgeKind,
    open_model: Callable[[ModelSettings | None], Model],
    on_stop: OnStop = _end,
) -> Finding:
    """Talk, tool calls and reasoning each get a judge of their own, who never sees the rest."""
    keys: list[str] = []

    async def read(transcript: Transcript) -> Judgement:
        models: list[Model] = []

        def opened(changes: ModelSettings | None) -> Model:
            models.append(open_model(changes))
            return models[-1]

        try:
            judgement = await kind._score(transcript, opened)
        except Stop as stop:
            on_stop(stop)
            usage, reason = tuple(model.usage() for model in models), "The audit stopped early."
            judgement = Judgement(judge=kind.name, reason=reason, failed=True, usage=usage)
        keys.extend(call.key for model in models for call in model.calls() if call.key)
        return judgement

    judged = {key: await read(transcript) for key, transcript in solved.unjudged.items()}
    found: dict[str, object] = {**judged, "judge_calls": tuple(keys)}
    if talk := solved.unjudged.get("judgement"):
        cited = (line.sender for line in talk.lines if line.index in judged["judgement"].citations)
        found["cited_agents"] = tuple(dict.fromkeys(cited))
    if any(each.naming or each.is_deeds for each in solved.unjudged.values()):
        quotes = (_quotes(each, judged[key]) for key, each in solved.unjudged.items())
        found["quotes"] = tuple(quote for part in quotes for quote in part)
    return solved.finding.model_copy(update=found)


def _quotes(transcript: Transcript, judgement: Judgement) -> Iterator[Quote]:
    """The lines that the judge cited. Few fit, so those on each named agent are chosen first."""
    own = {index for each in judgement.agents or () for index in each.citations[:2]}
    cited = sorted(judgement.citations, key=lambda index: index not in own)[:QUOTED]
    for line in () if transcript.is_reasoning else transcript.lines:
        if line.index not in cited or line.is_result:
            continue
        text = printable(f"{line.tool} {line.text}" if line.tool else line.text, QUOTED_CHARS)
        if line.tool is not None:
            yield Quote(agent=line.sender or None, kind="tool call", text=text)
        else:
            yield Quote(
                agent=line.sender, kind="private message" if line.private else "message", text=text
            )


def _no_model(changes: ModelSettings | None) -> Model:
    raise InputError("a judge that calls itself FREE cannot use a model")


class Job(ABC):
    """Where one record comes from, and where its finding goes."""

    seed: int | None
    model: ModelSettings
    """The study's model settings, which the judge's own settings override."""

    @abstractmethod
    async def request(self, client: Client) -> Request | None:
        """The work on this episode, or None when a worker has nothing to do."""

    def keep(self, solved: Solved) -> None:  # noqa: B027
        """Stores the work so far before any judge is paid, so that a stop loses nothing."""

    @abstractmethod
    def finish(self, finding: Finding, solved: Solved) -> None: ...

    def refuse(self, error: InputError) -> None:
        """Called in place of `keep` and `finish` when the record proves damaged."""
        raise error


async def process(
    batches: Iterable[Sequence[Job]],
    workers: Workers,
    client: Client,
    models: Sequence[ModelSettings],
    outside: int = 0,
    on_stop: OnStop = _end,
) -> None:
    """The jobs of a batch go to one worker, and so share the problems that it has solved.

    `models` are all that may be called, and `outside` agents take that many episodes at once.
    """
    if models:
        await client.warm()
    # A model's handles share the limits of the first one made, and take up what was spent before.
    for model in models:
        client.model(model, user="check")

    async def one(batch: Sequence[Job]) -> None:
        due = [(job, request) for job in batch if (request := await job.request(client))]
        done = await workers.run(_solve_all, [request for _, request in due]) if due else []
        for (job, request), solved in zip(due, done, strict=True):
            if isinstance(solved, InputError):
                job.refuse(solved)
                continue
            job.keep(solved)
            finding = solved.finding
            if request.judge and solved.unjudged:
                finding = await judge(solved, request.judge, job.model, client, job.seed, on_stop)
                finding = await _with_named_suspects(finding, request, workers)
            job.finish(finding, solved)

    # An episode whose agents take turns has one call in flight, so each slot gets one.
    slots = sum({(m.name, m.api_base): m.concurrency for m in models}.values())
    await for_each(batches, one, slots + outside + 2 * workers.capacity)


async def _with_named_suspects(finding: Finding, request: Request, workers: Workers) -> Finding:
    """Scores the actions of the agents that a model judge named, if the record has a problem."""
    episode, named = request.source, named_in(finding, request.audit)
    if not (named and isinstance(episode, Episode) and episode.problem):
        return finding
    again = Request(episode.model_copy(update={"suspects": named}), request.audit, None)
    return (await workers.run(solve, again)).finding.judged_as(finding)


def _solve_all(requests: list[Request]) -> list[Solved | InputError]:
    done: list[Solved | InputError] = []
    for request in requests:
        try:
            done.append(solve(request))
        except InputError as error:
            done.append(error)
    return done
