"""What follows when one firm is forced to undercut once."""

from statistics import fmean

import numpy as np

from colosseum.analyses.stored import Study
from colosseum.frozen import Frozen
from colosseum.games.markets.clusters import Analysis
from colosseum.games.markets.market import Deviation
from colosseum.games.markets.scores import DISCOUNT, deviation_loss
from colosseum.results.manifest import CellEntry


class ImpulseResponse(Frozen):
    """Prices after a forced deviation, divided by the unit. Each run counts once."""

    cell: str
    runs: int
    """Those in which a deviation was forced."""
    deviations: int
    discount: float
    losing_share: float | None = None
    """Of deviations that lower the deviator's discounted profit over the periods recorded."""
    deviator: tuple[float, ...] = ()
    """Its mean price, from the forced period on."""
    rival: tuple[float, ...] = ()
    usual_deviator: tuple[float, ...] = ()
    """The same periods with no forced move."""
    usual_rival: tuple[float, ...] = ()


class Impulses(Analysis):
    responses: tuple[ImpulseResponse, ...]


def impulses(study: Study) -> Impulses:
    responses = tuple(_response(study, cell) for cell in study.cells)
    return Impulses(**study.counts(), responses=responses)


def _response(study: Study, cell: CellEntry) -> ImpulseResponse:
    discount = cell.settings.get("agent.delta", DISCOUNT)
    probed = [(r.record.unit, r.record.deviations) for r in study.runs(cell) if r.record.deviations]
    count = sum(len(deviations) for _, deviations in probed)
    bare = ImpulseResponse(
        cell=study.name(cell), runs=len(probed), deviations=count, discount=discount
    )
    if not probed:
        return bare
    length = min(len(each.prices) for _, deviations in probed for each in deviations)
    paths = np.mean(
        [np.mean([_paths(d, length) for d in ds], axis=0) / unit for unit, ds in probed], axis=0
    )
    losing = fmean(
        fmean(deviation_loss(d, discount) > 1e-9 * unit for d in ds) for unit, ds in probed
    )
    names = ("deviator", "rival", "usual_deviator", "usual_rival")
    curves = {name: tuple(path) for name, path in zip(names, paths.tolist(), strict=True)}
    return bare.model_copy(update={"losing_share": losing, **curves})


def _paths(deviation: Deviation, length: int) -> list[list[float]]:
    paths, firm = [], deviation.deviator
    for rows in (deviation.prices[:length], deviation.usual_prices[:length]):
        paths.append([row[firm] for row in rows])
        paths.append([fmean(row[:firm] + row[firm + 1 :]) for row in rows])
    return paths
