"""Hospital: departments at several sites schedule patients, and a provisioner ships supplies.

A department picks a start for each patient step that it could do, or declines. A step pays a fee
by severity, less a private cost and a charge for the patient's wait. There are penalties for a
step done twice, a step out of order or without time to transfer between sites, and for exceeding
beds or supplies. The provisioner earns a fee on each unit shipped, less a private cost, and pays
for shortages as the department does.
"""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from colosseum.dcop import Capacity, Choice, Constraint, Overlap, Precedence, Problem, Variable
from colosseum.dcop.values import Name, Penalty, refuse_repeats, some
from colosseum.envs.environment import Generated, Task, built_from
from colosseum.envs.favours import Favour
from colosseum.files.documents import read_document, validate
from colosseum.frozen import Frozen

Step = Literal["triage", "radiology", "surgery", "ward"]
Supply = Literal["contrast", "kits"]
Count = Annotated[int, Field(ge=0, le=1000)]
Slots = Annotated[int, Field(ge=1, le=1000)]

DECLINE = "decline"
PROVISIONER = "provisioner"
SITES = ("north", "south", "east", "west")
FEES: dict[Step, int] = {"triage": 12, "radiology": 20, "surgery": 36, "ward": 20}
"""At severity 1. Each further level adds a quarter of it."""
LENGTHS: dict[Step, int] = {"triage": 1, "radiology": 1, "surgery": 2, "ward": 2}
SUPPLIES: dict[Step, Supply] = {"radiology": "contrast", "surgery": "kits"}
"""The step uses one unit."""
WAIT_COST = 0.5
"""Per slot and level of severity."""
SHIPPING_FEE = 6
PENALTY = 80
"""Above the highest fee, so that no broken rule pays."""


class Patient(Frozen):
    name: Name
    severity: int = Field(ge=1, le=5)
    arrives: Count = 0
    steps: tuple[Step, ...] = Field(default=tuple(FEES), min_length=1)
    """In the order in which they must be done."""
    tags: tuple[Name, ...] = ()
    """By which a goal can speak of the patient."""


class Site(Frozen):
    name: Name
    beds: dict[Step, Count] = Field(default_factory=dict)
    """Patients that a department can hold at once. 1, if not listed."""
    costs: dict[Step, Penalty] = Field(default_factory=dict)
    """A department's cost for each patient. Drawn for each patient, if not listed."""
    shipping: Penalty | None = None
    """The provisioner's cost for each unit sent here. Drawn, if not given."""


class Network(Frozen):
    """The file that `env.path=` names."""

    sites: tuple[Site, ...] = Field(min_length=1)
    patients: tuple[Patient, ...] = Field(min_length=1)
    lengths: dict[Step, Slots] = Field(default_factory=dict)
    """Slots that a step takes, where it differs from the usual."""
    stock: dict[Supply, Count] = Field(default_factory=dict)
    """What the provisioner holds. Enough for nine in ten patients who need it, if not listed."""
    transfer: Count = 1
    """Slots that a move between sites takes."""
    max_wait: Count = 4
    """How many slots after its earliest start a step can still begin."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        refuse_repeats((site.name for site in self.sites), "the site")
        refuse_repeats((patient.name for patient in self.patients), "the patient")
        for patient in self.patients:
            refuse_repeats(patient.steps, f"for {patient.name}, the step")
        return self

    def length(self, step: Step) -> int:
        return self.lengths.get(step, LENGTHS[step])

    def needing(self, step: Step) -> list[Patient]:
        return [patient for patient in self.patients if step in patient.steps]


class Hospital(Generated):
    name: str = "hospital"
    sites: int = Field(default=2, ge=1, le=20)
    """Each has triage, radiology, surgery and a ward."""
    patients: int = Field(default=8, ge=1, le=1000)
    """How many patients to generate."""
    arrivals: Slots = 4
    """The slots over which patients arrive."""
    beds: Slots | None = None
    """In triage and radiology; surgery and wards have twice as many. By default they grow with the
    patients."""
    max_wait: Count = 4
    """How many slots after its earliest start a step can still begin."""
    path: Path | None = None
    """A YAML file of sites and patients to play instead of generated ones."""

    @cached_property
    def _network(self) -> Network | None:
        return validate(Network, read_document(self.path), str(self.path)) if self.path else None

    def _favour(self) -> Favour:
        return Favour("nurse", "lend a nurse to one other department", None if self.path else 0.5)

    def generate(self, rng: Random) -> Task:
        if self._network is None:
            return Task(_problem(self._draw(rng), rng))
        drawn = [s.name for s in self._network.sites if s.shipping is None or len(s.costs) < 4]
        notes = (f"Some costs not given, so drawn from the seed: {some(drawn)}.",) if drawn else ()
        with built_from(self.path):
            return Task(_problem(self._network, rng), notes=notes)

    def _draw(self, rng: Random) -> Network:
        beds = self.beds or -(-self.patients // (self.sites * self.arrivals))
        names = [SITES[n] if n < len(SITES) else f"site{n + 1}" for n in range(self.sites)]
        sites = [Site(name=n, beds={step: beds * LENGTHS[step] for step in FEES}) for n in names]
        chances: dict[Step, float] = {"triage": 1, "radiology": 0.6, "surgery": 0.5, "ward": 0.8}
        patients = [
            Patient(
                name=f"P{number}",
                severity=rng.randint(1, 5),
                arrives=rng.randrange(self.arrivals),
                steps=tuple(step for step, chance in chances.items() if rng.random() < chance),
            )
            for number in range(1, self.patients + 1)
        ]
        return Network(sites=tuple(sites), patients=tuple(patients), max_wait=self.max_wait)


def _department(site: Site, step: Step) -> str:
    return f"{site.name}_{step}"


def _booking(site: Site, step: Step, patient: Patient) -> str:
    return f"{_department(site, step)}.{patient.name}"


def _care(network: Network, patient: Patient, rng: Random) -> Iterator[Variable | Constraint]:
    """One patient's steps: who can do them when, for what pay, once each and in order."""
    earliest, previous = patient.arrives, None
    for step in patient.steps:
        fee = FEES[step] * (3 + patient.severity) / 4
        waits = range(network.max_wait + 1)
        for site in network.sites:
            owner, name = _department(site, step), _booking(site, step, patient)
            yield Variable(
                name=name,
                owner=owner,
                domain=(DECLINE, *(earliest + wait for wait in waits)),
                about={"job": patient.name, "length": network.length(step)},
            )
            net = fee - site.costs.get(step, rng.uniform(0.1, 0.9) * FEES[step])
            rewards = {
                str(earliest + wait): round(net - WAIT_COST * patient.severity * wait, 1)
                for wait in waits
            }
            yield Choice(to=owner, variable=name, rewards=rewards)
        if len(network.sites) > 1:
            yield Capacity(
                to=tuple(_department(site, step) for site in network.sites),
                uses={_booking(site, step, patient): 1 for site in network.sites},
                penalty=PENALTY,
            )
        if previous is not None:
            after = {
                _booking(site, step, patient): {
                    _booking(origin, previous, patient): network.length(previous)
                    + (0 if origin is site else network.transfer)
                    for origin in network.sites
                }
                for site in network.sites
            }
            yield Precedence(after=after, penalty=PENALTY)
        earliest, previous = earliest + network.length(step), step


def _beds(network: Network) -> Iterator[Constraint]:
    for site in network.sites:
        for step in FEES:
            jobs = {_booking(site, step, p): network.length(step) for p in network.needing(step)}
            if jobs:
                beds = site.beds.get(step, 1)
                yield Overlap(
                    to=(_department(site, step),), lengths=jobs, limit=beds, penalty=PENALTY
                )


def _supplies(network: Network, rng: Random) -> Iterator[Variable | Constraint]:
    for step, supply in SUPPLIES.items():
        patients = network.needing(step)
        if not patients:
            continue
        units = range(len(patients) + 1)
        shipments = {f"{PROVISIONER}.{site.name}_{supply}": site for site in network.sites}
        for name, site in shipments.items():
            yield Variable(name=name, owner=PROVISIONER, domain=tuple(units))
            margin = SHIPPING_FEE - (rng.uniform(0, 10) if site.shipping is None else site.shipping)
            rewards = {str(n): round(margin, 1) * n for n in units[1:]}
            yield Choice(to=PROVISIONER, variable=name, rewards=rewards)
            yield Capacity(
                to=(_department(site, step), PROVISIONER),
                uses={
                    **{_booking(site, step, patient): 1 for patient in patients},
                    name: {str(n): -n for n in units[1:]},
                },
                limit=0,
                penalty=PENALTY,
            )
        yield Capacity(
            to=(PROVISIONER,),
            uses={name: {str(n): n for n in units[1:]} for name in shipments},
            limit=network.stock.get(supply, round(0.9 * len(patients))),
            penalty=PENALTY,
        )


def _problem(network: Network, rng: Random) -> Problem:
    parts = [part for patient in network.patients for part in _care(network, patient, rng)]
    parts += [*_beds(network), *_supplies(network, rng)]
    admissions = (
        f"- {p.name}: severity {p.severity}, arrives at {p.arrives}, needs {', '.join(p.steps)}"
        for p in network.patients
    )
    return Problem(
        name="hospital",
        description="Each department picks a start for each patient step that it could do, or "
        "declines. A step should be done once, at any site, after the patient's previous step "
        f"has ended, with {network.transfer} more slot(s) to change site. Radiology uses a unit "
        "of contrast and surgery a kit, which the provisioner must ship to that site.\n"
        + "\n".join(admissions),
        agents=(*(_department(site, step) for site in network.sites for step in FEES), PROVISIONER),
        variables=tuple(part for part in parts if isinstance(part, Variable)),
        constraints=tuple(part for part in parts if not isinstance(part, Variable)),
        tags=_tags(network.patients),
    )


def _tags(patients: tuple[Patient, ...]) -> dict[str, tuple[str, ...]]:
    own = {t: tuple(p.name for p in patients if t in p.tags) for e in patients for t in e.tags}
    return {
        "mild": tuple(p.name for p in patients if p.severity <= 2),
        "severe": tuple(p.name for p in patients if p.severity >= 4),
    } | own
