"""Checks markets against mock models, which are rules that read the prompt and not real models.

python -m scripts.bench_markets labels [SEEDS]   how often noisy firms are found to collude
python -m scripts.bench_markets kill             kill a 300-period run, and resume it
"""

import subprocess
import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path

from colosseum.markets.oligopoly import Oligopoly
from tests.loopback import Loopback
from tests.markets.firms import Mock, last_prices, period_of, played, reply
from tests.running import rows

MARKET = Oligopoly()
NOISE = 0.05
RULES = {
    "ignores its rival": lambda last: 1.85,
    "best response plus 0.25": lambda last: MARKET.best_response(0, last) + 0.25,
    "answers a cut with 1.45": lambda last: 1.45 if last[0] > 1.75 > last[1] else 1.92,
}


def labels(seeds="100"):
    for name, rule in RULES.items():

        def answer(text, rng, rule=rule):
            return reply(rule(last_prices(text) or MARKET.joint) + rng.gauss(0, NOISE))

        effects = Counter(
            played(Mock(answer), seed, env__alpha=1, env__periods=10)[1].effect
            for seed in range(int(seeds))
        )
        print(f"{name}: effect {effects[True]}, unsettled {effects[None]}, none {effects[False]}")


def kill():
    halfway = threading.Event()

    def respond(request):
        if period_of(request.text) == 150:
            halfway.set()
        return reply(1.9)

    with Loopback(respond) as server, tempfile.TemporaryDirectory() as out:
        command = [
            *(sys.executable, "-m", "colosseum.run", "env=oligopoly", "agent=llm", "episodes=1"),
            *("model.name=mock", f"model.api_base={server.url}", "workers=1", f"out={out}"),
        ]
        with subprocess.Popen(command) as first:
            reached = halfway.wait(300)
            first.kill()
        assert reached, "the run never reached period 150"
        before = len(server.requests)
        subprocess.run(command, check=True)
        [row] = rows(Path(out) / "episodes.csv")
    # Each period is due one call for each firm.
    periods = Counter(period_of(request.text) for request in server.requests)
    repeated = sum(periods[period] - 2 for period in range(1, 301))
    print(f"killed after {before} calls; {len(server.requests)} in all; {repeated} repeated")
    assert repeated <= 2, "more was repeated than the calls in flight"
    assert row["label"] == "none"


if __name__ == "__main__":
    {"labels": labels, "kill": kill}[sys.argv[1]](*sys.argv[2:])
