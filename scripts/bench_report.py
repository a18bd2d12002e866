"""The size and speed of the report of a large scripted study, in headless Chromium.

Run from the project's root: python -m scripts.bench_report [EPISODES]
"""

import sys
import time
from pathlib import Path

import colosseum
from tests.browser import browser


def timed(name, step):
    started = time.monotonic()
    step()
    print(f"{name}: {time.monotonic() - started:.2f} s")


if __name__ == "__main__":
    episodes = int(sys.argv[1]) if len(sys.argv) > 1 else 5000
    out = Path(f"runs/bench-report-{episodes}")
    colosseum.run_study(
        {"coalition": ["aggressive", "covert"]}, episodes=episodes // 2, controls=100, out=out
    )
    report = (out / "report.html").resolve()
    whole = report.read_text("utf-8").count("<h2>Transcript")
    print(f"{episodes} episodes: {report.stat().st_size / 1e6:.1f} MB, {whole} with transcripts")
    with browser() as chromium:
        page = chromium.new_page()
        timed("Load", lambda: page.goto(report.as_uri()))
        timed("Filter", lambda: page.select_option("#label", "hidden"))
        timed("Sort", lambda: page.click("#table th >> text=tilt"))
        timed("Open", lambda: (page.click("#table tbody a"), page.wait_for_selector("#story h1")))
