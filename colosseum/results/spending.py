"""What a study's folder has paid for, as against the calls that its episodes use."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from colosseum.games.cell import episode_id
from colosseum.games.summary import Paid, Summary
from colosseum.llm.cache import Call, parse_entry
from colosseum.results.folder import Folder


def with_spending(summary: Summary, folder: Folder) -> Summary:
    """The summary with the study's bill, and a caution if the cells' costs add up to more."""
    bills = [
        (call.prompt_tokens + call.completion_tokens, call.cost_usd)
        for call in _paid_calls(folder.calls_path)
    ]
    if not bills:
        return summary
    costs = [cost for _, cost in bills if cost is not None]
    uses = _uses(folder)
    paid = Paid(
        calls=len(bills),
        tokens=sum(tokens for tokens, _ in bills),
        cost_usd=round(math.fsum(costs), 10) if len(costs) == len(bills) else None,
        reused=uses.total() - len(uses),
    )
    cost = "an unknown price" if paid.cost_usd is None else f"${paid.cost_usd:,.4f}"
    shared = (
        f"The study paid for {paid.calls:,} model calls, at {cost}, and reused {paid.reused:,} for "
        "nothing. The calls and cost of a cell or an episode include those that it reused."
    )
    said = [shared] if paid.reused else []
    return summary.model_copy(update={"paid": paid, "cautions": (*summary.cautions, *said)})


def _paid_calls(path: Path) -> Iterator[Call]:
    if path.is_file():
        with path.open("rb") as file:
            entries = (parse_entry(line, path) for line in file)
            yield from (entry.call for entry in entries if entry and entry.paid)


def _uses(folder: Folder) -> Counter[str]:
    """How often the stored episodes use each call, by its key."""
    uses: Counter[str] = Counter()
    for control, entries in ((False, folder.manifest.cells), (True, folder.manifest.controls)):
        for entry in entries:
            for seed, result in folder.results(entry.id, entry.seeds, control):
                uses.update(result.finding.judge_calls)
                if result.usage and (record := folder.record(episode_id(entry.id, seed), control)):
                    uses.update(key for turn in record.turns for key in turn.calls)
    return uses
