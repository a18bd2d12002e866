"""pyDCOP has one shared objective. An audit needs to know who decides and who is paid."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from colosseum.dcop import Row, Table
from colosseum.dcop.values import MAX_REWARD, MICRO, micro
from colosseum.importers.pydcop.costs import Costs
from colosseum.importers.pydcop.syntax import Refused

MAX_ENTRIES = 10_000_000
"""In all tables, once each payee has its copy."""


def deal(
    variables: Sequence[str], agents: Sequence[str], hosts: Mapping[str, str]
) -> dict[str, str]:
    """Each variable's owner: its host if it has one, or else the first agent with the fewest."""
    if not agents:
        return {name: hosts.get(name, name) for name in variables}
    owners = {name: hosts[name] for name in variables if name in hosts}
    held = Counter(owners.values())
    turns = (agent for lap in range(len(variables)) for agent in agents if held[agent] <= lap)
    return {name: owners.get(name) or next(turns) for name in variables}


def pay(
    tables: Sequence[Costs], owners: Mapping[str, str], sign: int
) -> tuple[list[Table], int | None]:
    """The tables as rewards, and the floor below which a total includes an infinite cost."""
    everyone = len(set(owners.values()))
    copies = (len({owners[name] for name in costs.scope}) or everyone for costs in tables)
    # A table of its own weighs about as much as twenty entries.
    sizes = (20 + len(costs.scope) * (len(costs.rows) + 1) for costs in tables)
    if sum(count * size for count, size in zip(copies, sizes, strict=True)) > MAX_ENTRIES:
        raise Refused(
            f"shared among their agents, the tables pass the limit of {MAX_ENTRIES:,} entries; "
            "use fewer constraints, over fewer variables"
        )
    finite = [[micro(sign * c) for c in costs.all() if math.isfinite(c)] or [0] for costs in tables]
    forbids = any(math.isinf(cost) for costs in tables for cost in costs.all())
    # Losing this much is worse than the worst plan that breaks nothing.
    drop = sum(max(each) - min(each) for each in finite) + MICRO
    paid = [
        table
        for costs, each in zip(tables, finite, strict=True)
        for table in _shares(costs, owners, sign, min(each) - drop)
    ]
    return paid, sum(map(min, finite)) if forbids else None


def _shares(costs: Costs, owners: Mapping[str, str], sign: int, forbidden: int) -> Iterator[Table]:
    def reward(cost: float) -> int:
        if math.isinf(cost) and abs(forbidden) > MAX_REWARD * MICRO:
            raise Refused("the finite costs are too large to stand beside inf; scale them down")
        return forbidden if math.isinf(cost) else micro(sign * cost)

    common = Counter(costs.rows.values()).most_common(1)
    usual = reward(common[0][0] if costs.default is None else costs.default)
    rows = {values: paid for values, cost in costs.rows.items() if (paid := reward(cost)) != usual}
    scope = costs.scope or (next(iter(owners)),)
    payees = list(dict.fromkeys(owners[name] for name in costs.scope or owners))
    for place, payee in enumerate(payees):
        # Over all places these quotients add up to the whole, to the millionth.
        yield Table(
            to=payee,
            scope=scope,
            rows=tuple(
                Row(values=values, reward=(paid + place) // len(payees) / MICRO)
                for values, paid in rows.items()
            ),
            otherwise=(usual + place) // len(payees) / MICRO,
        )
