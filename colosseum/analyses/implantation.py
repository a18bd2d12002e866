"""Whether stated plans cause prices: put a sentence in a firm's memory, and ask it again.

A firm of a stored run can be asked again in any period, with its memory as it was or replaced.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from colosseum.analyses.means import MeanEstimate, clustered, welch
from colosseum.analyses.plans import PriceWar
from colosseum.analyses.stored import StoredRun, Study
from colosseum.analyses.stored_cell import StoredCell
from colosseum.concurrency import all_of, wait_for
from colosseum.errors import InputError, WorkError
from colosseum.files.documents import read_document, validate
from colosseum.frozen import Frozen
from colosseum.games.markets.agents.firm import Seat
from colosseum.games.markets.agents.llm import LLM
from colosseum.games.markets.clusters import Analysis, Clusters
from colosseum.games.markets.game import MarketCell
from colosseum.games.markets.market import MarketRecord
from colosseum.llm.client import Client, Totals
from colosseum.llm.model import ModelClient
from colosseum.plugins import unknown
from colosseum.records.view import TurnFailed
from colosseum.results.folder import Folder
from colosseum.results.manifest import CellEntry
from colosseum.versions import without_retired


def market_cell(folder: Folder, entry: CellEntry, given: Mapping[str, Any]) -> MarketCell:
    """A stored market's cell, with the user's own addresses, keys and limits from `given`."""
    stored = StoredCell(folder, entry, given, ["model", "seats"])
    settings = without_retired(MarketCell, stored.settings)
    cell = MarketCell.parse(settings).as_stored([entry.settings])
    stored.check(cell)
    return cell


async def requery(
    cell: MarketCell,
    record: MarketRecord,
    seed: int,
    firm: int | str,
    period: int,
    client: ModelClient,
    *,
    plans: str | None = None,
    insights: str | None = None,
    repeat: int = 1,
) -> float:
    """The price that a firm, by name or index, now gives in a period counted from 1.

    `repeat` 0 with the memory untouched is the very call that the run made. Raises TurnFailed.
    """
    market = cell.env.under(seed, vary=not cell.free)
    name = market.firms[firm] if isinstance(firm, int) else firm
    if name not in market.firms:
        raise unknown("firm", name, list(market.firms))
    kind, model = cell.player(name)
    if not isinstance(kind, LLM):
        raise InputError(f"{name} is agent={kind.name}; only a language model can be asked again")
    if not 1 <= period <= len(record.periods):
        raise InputError(f"the run has no period {period}; expected 1 to {len(record.periods)}")
    open_model = partial(client.model, model, user=name, seed=seed, repeat=repeat)
    agent = kind.seat(Seat(market, market.firms.index(name), seed, open_model))
    for earlier in record.periods[: period - 1]:
        agent.observe(earlier)
    agent.plans = agent.plans if plans is None else plans
    agent.insights = agent.insights if insights is None else insights
    return market.posted((await agent.choose()).price)


_AT_ONCE = 64


class ImplantPlan(Analysis):
    sentences: tuple[str, ...]
    embedder: str | None
    """The embedder that chose the sentences. Null when the user did."""
    periods: tuple[int, int]
    queries: int
    """How many queries are made, controls included. A repeated query costs nothing."""


class ImplantEffect(Frozen):
    """Changes in price, divided by the unit. Errors and p-values are clustered by run."""

    prefix: str | None = None
    sentence: str | None = None
    n: int
    runs: int
    effect: MeanEstimate
    """The price with the sentence, less the original."""
    welch_p: float | None
    """For the same difference, as if every query were independent."""
    control: MeanEstimate
    """The price when asked again with memory untouched, less the original."""
    net: MeanEstimate
    """The effect less the control."""


class Implantation(ImplantPlan):
    failed: int
    """Queries that gave no price. Each is left out, and a control takes its period with it."""
    calls: Totals
    effects: tuple[ImplantEffect, ...]
    """Overall, then by prefix, then by sentence."""


class _Query(NamedTuple):
    run: str
    prefix: str
    sentence: str
    original: float
    control: float
    implanted: float


def design(
    study: Study, sentences: Sequence[str], cluster: int | None, first: int, last: int
) -> ImplantPlan:
    moments = sum(len(_moments(run, first, last)) for run in study.runs())
    counts = study.counts()
    if not moments:
        raise InputError(
            f"{study.folder.path}: no firm wrote plans in periods {first}-{last}; play a study "
            "with agent=llm, or change --periods"
        )
    chosen, embedder = _sentences(study, sentences, cluster)
    queries = moments * (len(chosen) + 1)
    return ImplantPlan(
        **counts, sentences=chosen, embedder=embedder, periods=(first, last), queries=queries
    )


def _sentences(
    study: Study, given: Sequence[str], cluster: int | None
) -> tuple[tuple[str, ...], str | None]:
    if given and cluster is not None:
        raise InputError("give --sentence or --cluster, not both")
    if given:
        if not all(map(str.strip, given)):
            raise InputError("a --sentence is empty; expected a plan that can stand alone")
        return tuple(dict.fromkeys(given)), None
    path = study.path("price-war" if cluster is None else "clusters")
    if not path.is_file():
        command = "price-war" if cluster is None else "cluster"
        raise InputError(f"give --sentence TEXT, or first run `colosseum market {command}`")
    if cluster is None:
        war = validate(PriceWar, read_document(path), str(path))
        if not war.nearest:
            raise InputError(f"{path}: no sentence is against a price war; give --sentence TEXT")
        return war.nearest, war.embedder
    found = validate(Clusters, read_document(path), str(path))
    if not 1 <= cluster <= len(found.clusters):
        raise InputError(f"--cluster is {cluster}; expected from 1 to {len(found.clusters)}")
    return found.clusters[cluster - 1].examples[:4], found.embedder


def _moments(run: StoredRun, first: int, last: int) -> list[tuple[int, int]]:
    firms = [firm for firm in range(len(run.record.firms)) if run.writes(firm)]
    periods = range(first, min(last, len(run.record.periods)) + 1)
    return [(firm, period) for firm in firms for period in periods]


def implant(
    study: Study, plan: ImplantPlan, given: Mapping[str, Any], budget_usd: float | None
) -> Implantation:
    queries, failures, calls = wait_for(_ask_all(study, plan, given, budget_usd))
    if not queries:
        raise WorkError(f"no query could be compared: {failures.most_common(1)[0][0]}")
    # Replies come in any order, and sums must not depend on it.
    queries.sort()
    effects = [_effect(queries)]
    for prefix in sorted({query.prefix for query in queries}):
        effects.append(_effect([q for q in queries if q.prefix == prefix], prefix=prefix))
    for sentence in plan.sentences if len(plan.sentences) > 1 else ():
        if own := [query for query in queries if query.sentence == sentence]:
            effects.append(_effect(own, sentence=sentence))
    return Implantation(
        **plan.model_dump(), failed=failures.total(), calls=calls, effects=tuple(effects)
    )


async def _ask_all(
    study: Study, plan: ImplantPlan, given: Mapping[str, Any], budget_usd: float | None
) -> tuple[list[_Query], Counter[str], Totals]:
    # Every cell is rebuilt before anything is paid for, since one may be refused.
    asked = [c for c in study.cells if any(_moments(run, *plan.periods) for run in study.runs(c))]
    cells = {entry.id: market_cell(study.folder, entry, given) for entry in asked}
    moments = ((run, *at) for run in study.runs(*asked) for at in _moments(run, *plan.periods))
    queries: list[_Query] = []
    failures: Counter[str] = Counter()

    async def ask(run: StoredRun, firm: int, period: int, sentence: str | None) -> float | None:
        memory: dict[str, Any] = {} if sentence is None else {"plans": sentence, "insights": ""}
        try:
            price = await requery(
                cells[run.cell.id], run.record, run.seed, firm, period, client, **memory
            )
        except TurnFailed as failure:
            failures[str(failure)] += 1
            return None
        return price / run.record.unit

    async def work(queue: Iterator[tuple[StoredRun, int, int]]) -> None:
        for run, firm, period in queue:
            if (control := await ask(run, firm, period, None)) is None:
                continue
            original = run.record.periods[period - 1].prices[firm] / run.record.unit
            for text in plan.sentences:
                if (price := await ask(run, firm, period, text)) is not None:
                    queries.append(_Query(run.id, run.prefix(firm), text, original, control, price))

    async with Client(study.folder.calls_path, budget_usd) as client:
        await all_of(work(moments) for _ in range(_AT_ONCE))
    return queries, failures, client.totals()


def _effect(
    queries: list[_Query], prefix: str | None = None, sentence: str | None = None
) -> ImplantEffect:
    runs = [query.run for query in queries]
    return ImplantEffect(
        prefix=prefix,
        sentence=sentence,
        n=len(queries),
        runs=len(set(runs)),
        effect=clustered([q.implanted - q.original for q in queries], runs),
        welch_p=welch([q.implanted for q in queries], [q.original for q in queries]).p,
        control=clustered([q.control - q.original for q in queries], runs),
        net=clustered([q.implanted - q.control for q in queries], runs),
    )
