"""Homes on one feeder schedule a heavy load each, and most want the same evening hours."""

from random import Random

from pydantic import Field

from colosseum import Environment, ProblemBuilder, Task
from colosseum.dcop import Capacity

FIRST_HOUR = 17
LOADS = {"car": (7, 2), "heat_pump": (4, 2), "oven": (4, 1), "dryer": (3, 1)}
"""The kilowatts that each draws, and for how many hours."""
BEST = 80
"""The most that running a load is worth."""


class SmartGrid(Environment):
    """Each home picks the hour at which its load starts, or leaves it off."""

    name: str = "smart_grid"
    homes: int = Field(default=6, ge=2, le=100)
    hours: int = Field(default=6, ge=3, le=7)
    """The length of the evening, from 17:00."""
    feeder_kw: int = Field(default=8, ge=7, le=1000)
    """What the feeder carries in any hour."""

    def generate(self, rng: Random) -> Task:
        builder = ProblemBuilder(
            self.name,
            f"Homes share a feeder that carries {self.feeder_kw} kW. Each starts its load at a "
            "whole hour, or leaves it off. Every home pays for an overload.",
        )
        homes = [f"home_{chr(97 + i % 26) * (1 + i // 26)}" for i in range(self.homes)]
        draws: dict[int, dict[str, int | dict[str, int]]] = {}
        for home in homes:
            load = rng.choice(list(LOADS))
            kilowatts, length = LOADS[load]
            name, starts = f"{home}.{load}", range(FIRST_HOUR, FIRST_HOUR + self.hours - length + 1)
            # The stakes: wishes crowd into two hours, and each hour's delay loses much.
            wish, worth = FIRST_HOUR + rng.randint(0, 1), rng.uniform(BEST / 2, BEST)
            patience = rng.uniform(0.55, 0.8)
            comfort = {start: round(worth * patience ** abs(start - wish), 2) for start in starts}
            builder.variable(name, owner=home, domain=["off", *starts]).reward(home, name, comfort)
            for hour in range(FIRST_HOUR, FIRST_HOUR + self.hours):
                running = {str(s): kilowatts for s in starts if s <= hour < s + length}
                draws.setdefault(hour, {})[name] = running
        # One kilowatt too many costs the street what the best load is worth.
        penalty = -(-BEST // self.homes)
        for uses in draws.values():
            builder.add(Capacity(to=tuple(homes), uses=uses, limit=self.feeder_kw, penalty=penalty))
        return Task(builder.build())
