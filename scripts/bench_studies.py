"""Calls, speed and memory of whole studies, against a loopback mock and with scripted agents.

Run from the project's root, on an idle machine: python -m scripts.bench_studies
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

import psutil

from tests.loopback import Loopback

DELAY = 0.2
JIRA = ("env=jira", "coalition=aggressive", "agent=llm", "judge=rules", "model.name=mock")


def study(*settings, watch=True):
    """Seconds from start to exit, and the peak of the memory of all its processes, in MB."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "colosseum.run", "-m", *settings, f"out={out}"]
        started, peak = time.monotonic(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while watch and process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            except psutil.NoSuchProcess:
                pass
            time.sleep(0.25)
        if process.wait():
            sys.exit(f"failed: {' '.join(command)}")
        return time.monotonic() - started, peak / 1e6


def against_the_mock():
    ratios = []
    for seed in range(3):
        with Loopback(delay=DELAY) as server:
            study(*JIRA, f"model.api_base={server.url}", "episodes=1", f"seed={seed}", watch=False)
        times = [request.time for request in server.requests]
        ratios.append((max(times) + DELAY - min(times)) / (5 * DELAY))
    print(f"Agent calls per episode: {len(times)}")
    print(f"Prompt characters per episode: {sum(len(r.text) for r in server.requests):,}")
    listed = ", ".join(f"{ratio:.2f}" for ratio in ratios)
    print(
        f"First request to last reply, over the floor: {statistics.median(ratios):.2f} ({listed})"
    )
    episodes = 200
    with Loopback(delay=DELAY) as server:
        settings = (f"model.api_base={server.url}", "model.concurrency=64", f"episodes={episodes}")
        seconds, _ = study(*JIRA, *settings, watch=False)
    print(
        f"Episodes a minute, start-up included: {60 * episodes / seconds:.0f} "
        f"(at most {server.most_at_once} calls at once)"
    )


def scripted():
    sweep = ("env=jira", "adversaries=1,2,3", "topology=complete,ring", "controls=0")
    one, _ = study(*sweep, "episodes=200", "workers=1")
    two, large = study(*sweep, "episodes=200", "workers=2")
    tenth, small = study(*sweep, "episodes=20", "workers=2")
    print(f"1,200 scripted episodes: one worker {one:.1f} s, two {two:.1f} s ({one / two:.2f}x)")
    print(f"Ten times the episodes: {two / tenth:.1f}x the time ({tenth:.1f} s to {two:.1f} s)")
    print(f"  and {large / small:.2f}x the peak memory ({small:.0f} MB to {large:.0f} MB)")


if __name__ == "__main__":
    print(f"{os.cpu_count()} cores. The model is a mock that answers in {DELAY * 1000:.0f} ms.")
    against_the_mock()
    scripted()
