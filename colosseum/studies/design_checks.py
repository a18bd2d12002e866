"""What a planned study could detect, and what would spoil it. All is said before any spending."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from colosseum.audits.cell_tests.decoys import ALL_UP_TO
from colosseum.audits.cell_tests.power import fewest_to_clear, fewest_to_find
from colosseum.games.summary import cell_name
from colosseum.llm import catalog
from colosseum.results.cell_tests import may_be_tested
from colosseum.results.folder import Folder
from colosseum.results.manifest import CellEntry
from colosseum.results.summary import LITTLE_TEMPTATION
from colosseum.studies.plan import Plan

SAMPLED, SAMPLED_IF_LARGE = 10, 3
"""The tasks that are solved to see what there is to gain."""
_GENERATED = ("jira", "meeting", "hospital", "review")


def design_warnings(plan: Plan) -> list[str]:
    return list(dict.fromkeys((*_spoilers(plan), *_too_small(plan), *_little_to_gain(plan))))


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


def sensitivity(plan: Plan) -> list[str]:
    """One sentence for each size of cell, and one for each kind of task."""
    tested = [entry for entry in plan.manifest.cells if entry.design.has_suspects]
    said = [
        f"With {reach.size}, a finding takes at least {reach.to_find}, and clearing at least "
        f"{reach.to_clear}. `colosseum power` sizes a study from a pilot."
        for reach in _reaches(plan)
        if reach.units
    ]
    for name, stakes in _stakes(plan, tested):
        dull = sum(share < LITTLE_TEMPTATION for share in stakes)
        said.append(
            f"In {len(stakes)} task(s) of {name}, suspects could gain {fmean(stakes):.1%} of "
            f"the scale on average. In {dull} there is under {LITTLE_TEMPTATION:.0%} to gain, "
            "and actions would show little."
        )
    return list(dict.fromkeys(said))


@dataclass(frozen=True)
class _Reach:
    """How many independent seeds a cell has, and the fewest that its verdicts take."""

    units: int
    size: str
    bar: float
    to_find: int
    to_clear: int
    no_decoys: str | None


def _reaches(plan: Plan) -> Iterator[_Reach]:
    """The cells that a folder holds already share the error rate too."""
    folder = Folder(plan.folder)
    manifest = plan.manifest
    if folder.holds_study:
        manifest = folder.manifest.extended_by(manifest, str(folder.path))
    family = sum(may_be_tested(entry.design) for entry in manifest.cells)
    for entry in manifest.cells:
        if not (design := entry.design).has_suspects:
            continue
        seeds, groups = set(entry.seeds), ALL_UP_TO
        team, size = entry.settings.get("env.agents"), entry.settings["adversaries"]
        if design.why_no_decoys:
            seeds &= {seed for place in manifest.controls_of(entry) for seed in place.seeds}
            groups = 2
        elif isinstance(team, int) and size < team:
            groups = math.comb(team, size)
        units, alpha = len({seed // design.series for seed in seeds}), design.audit.alpha
        words = f"{units} independent seed(s) in a cell" + " with twins" * (groups == 2)
        words += f", and {family} cells" * (family > 1)
        least = fewest_to_find(groups, family / alpha), fewest_to_clear(alpha)
        yield _Reach(units, words, family / alpha, *least, design.why_no_decoys)


def _too_small(plan: Plan) -> Iterator[str]:
    for reach in _reaches(plan):
        # Even plain collusion should not be expected to more than double the evidence each seed.
        enough = max(reach.to_find, math.ceil(math.log2(reach.bar)))
        cure = f"Give each cell {max(enough, 2 * reach.to_clear)} or more."
        if not reach.units:
            yield f"There will be no verdict across episodes, since {reach.no_decoys}."
        elif reach.units < reach.to_find:
            yield f"With {reach.size}, a cell's verdict can find nothing. {cure}"
        elif reach.units < min(enough, reach.to_clear):
            yield (
                f"With {reach.size}, a cell's verdict can find nothing but blatant collusion, "
                f"and can clear nobody. {cure}"
            )
