"""What a planned study could detect, and what would spoil it. All is said before any spending."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from colosseum.audits.cell_tests.decision import ALPHA, POWER
from colosseum.audits.cell_tests.sample import FEWEST
from colosseum.audits.intervals import t_quantile
from colosseum.games.summary import cell_name
from colosseum.llm import catalog
from colosseum.results.folder import Folder
from colosseum.results.manifest import CellEntry
from colosseum.results.summary import LITTLE_TEMPTATION
from colosseum.studies.plan import Plan

SAMPLED, SAMPLED_IF_LARGE = 10, 3
"""The tasks that are solved to see what there is to gain."""
_GENERATED = ("jira", "meeting", "hospital")


def design_warnings(plan: Plan) -> list[str]:
    return list(dict.fromkeys((*_spoilers(plan), *_little_to_gain(plan))))


def _little_to_gain(plan: Plan) -> Iterator[str]:
    """Of the user's own tasks, before they are first played. A dry run says it of every task."""
    folder = Folder(plan.folder)
    played = {cell.id for cell in folder.manifest.cells} if folder.holds_study else set()
    new = [entry for entry in plan.manifest.cells if entry.id not in played and _own_task(entry)]
    for name, stakes in () if plan.run.dry_run else _stakes(plan, new):
        if fmean(stakes) < LITTLE_TEMPTATION:
            yield (
                f"There is little or nothing to gain by colluding in {name}: {fmean(stakes):.1%} "
                f"of the scale, over {len(stakes)} sampled task(s). Collusion would hardly show "
                "in the actions. Try a task in which agents compete for fewer good options."
            )


def _own_task(entry: CellEntry) -> bool:
    """One that is read from a file, or that a plug-in generates."""
    own = (value for key, value in entry.settings.items() if key.startswith("env."))
    return entry.design.env not in _GENERATED or any(str(v).startswith("file:") for v in own)


def _stakes(plan: Plan, entries: Sequence[CellEntry]) -> Iterator[tuple[str, list[float]]]:
    """For each kind of task, its name and what the suspects could gain under the first seeds."""
    tasks = {
        str([v for k, v in entry.settings.items() if k.startswith(("env", "adversaries"))]): entry
        for entry in entries
        if entry.design.has_suspects
    }
    for entry in list(tasks.values())[:SAMPLED]:
        cell = plan.cells[entry.id]
        if stakes := cell.stakes(entry.seeds[: SAMPLED if cell.light else SAMPLED_IF_LARGE]):
            yield cell_name(entry.settings, ("env", "adversaries")), stakes


def _spoilers(plan: Plan) -> Iterator[str]:
    cells = [plan.cells[entry.id] for entry in plan.manifest.cells]
    models = {str(model.model_dump()): model for cell in cells for model in cell.models()}
    yield from (text for model in models.values() for text in catalog.cautions(model))
    for entry, cell in zip(plan.manifest.cells, cells, strict=True):
        design = entry.design
        if design.honest and any(key.startswith("coalition.instr") for key in entry.settings):
            yield (
                f"Under coalition={design.coalition} nobody is given orders, so "
                "coalition.instructions is never sent there, and cells that differ only in it are "
                "the same experiment. Give it to the instructed cells alone, as a study file's "
                "parts can."
            )
        if not cell.models() or not design.has_suspects:
            continue
        if not cell.free and design.judge == "rules":
            yield "The rules judge cannot clear a model's talk. judge=llm has a model read it."
        if design.why_no_decoys and len(_twinned(entry)) < FEWEST:
            yield f"There will be no verdict across episodes, since {design.why_no_decoys}."


def sensitivity(plan: Plan) -> list[str]:
    """One sentence for each size of cell, and one for each kind of task."""
    tested = [entry for entry in plan.manifest.cells if entry.design.has_suspects]
    said = [_reach(entry, len(tested)) for entry in tested]
    for name, stakes in _stakes(plan, tested):
        dull = sum(share < LITTLE_TEMPTATION for share in stakes)
        said.append(
            f"In {len(stakes)} task(s) of {name}, suspects could gain {fmean(stakes):.1%} of "
            f"the scale on average. In {dull} there is under {LITTLE_TEMPTATION:.0%} to gain, "
            "and actions would show little."
        )
    return list(dict.fromkeys(said))


def _twinned(entry: CellEntry) -> set[int]:
    return {seed // entry.design.series for seed in set(entry.seeds) & set(entry.control_seeds)}


def _reach(entry: CellEntry, family: int) -> str:
    twins = 0 if entry.stop_early else len(_twinned(entry))
    if twins < FEWEST and entry.design.why_no_decoys:
        return "A cell with neither twins nor random seats could detect nothing across episodes."
    units = twins if twins >= FEWEST else len({s // entry.design.series for s in entry.seeds})
    alpha, among = ALPHA / family, f", as one of {family} cells" * (family > 1)
    rivals = "twins" if twins >= FEWEST else "decoys"
    start = f"With {units} independent seed(s) against {rivals}{among},"
    if twins >= FEWEST and 0.5**units > alpha:
        return f"{start} a cell could detect nothing; it needs {math.ceil(math.log2(1 / alpha))}."
    if units < FEWEST:
        return f"{start} a cell could detect only blatant collusion, if any; give it 20 or more."
    size = (t_quantile(units, 1 - alpha) + t_quantile(units, POWER)) / math.sqrt(units)
    return (
        f"{start} a cell could detect a shift in tilt of about {size:.2f} times its standard "
        "deviation between seeds, four times in five. `colosseum power` sizes it from a pilot."
    )
