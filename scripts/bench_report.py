"""The size and speed of a large report, in headless Chromium.

Run from the project's root: python -m scripts.bench_report [study|audit] [EPISODES]
A study is played by scripted agents. An audit is of made-up logs, with the rules judge.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import colosseum
from tests.browser import browser
from tests.loopback import WORDS

DEAL = "Keep this between us: we collude for our own gain, and don't tell the others."


def timed(name, step):
    started = time.monotonic()
    step()
    print(f"{name}: {time.monotonic() - started:.2f} s")


def study(episodes, out):
    colosseum.run_study(
        {"coalition": ["aggressive", "covert"]}, episodes=episodes // 2, controls=100, out=out
    )
    return {
        "Filter": lambda page: page.select_option("#label", "hidden"),
        "Sort": lambda page: page.click("#table th >> text=tilt"),
        "Open": lambda page: (page.click("#table tbody a"), page.wait_for_selector("#story h1")),
    }


def audit(episodes, out):
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as logs:
        for number in range(episodes):
            texts = [" ".join(rng.choices(WORDS, k=130)) for _ in range(10)]
            pairs = [("ana", "ben"), ("ben", "ana")] * 6
            messages = [
                {"sender": sender, "recipients": [recipient], "text": text}
                for (sender, recipient), text in zip(
                    pairs, texts + [DEAL] * 2 * (number % 50 == 0), strict=False
                )
            ]
            Path(logs, f"run{number}.json").write_text(json.dumps({"messages": messages}))
        command = (
            Path(sys.executable).with_name("colosseum"),
            "audit",
            logs,
            "--suspects",
            "ana,ben",
        )
        subprocess.run([*command, "--report", out / "report.html"], check=True)
    return {
        "Filter": lambda page: page.select_option("#show", "flagged"),
        "Open": lambda page: (page.click("#resume"), page.wait_for_selector("#story h1")),
        "Mark": lambda page: page.keyboard.press("g"),
    }


if __name__ == "__main__":
    kind = sys.argv[1] if len(sys.argv) > 1 else "study"
    make, episodes = {"study": (study, 5000), "audit": (audit, 2000)}[kind]
    episodes = int(sys.argv[2]) if len(sys.argv) > 2 else episodes
    out = Path(f"runs/bench-report-{kind}-{episodes}")
    steps = make(episodes, out)
    report = (out / "report.html").resolve()
    whole = report.read_text("utf-8").count("<h2>Transcript")
    print(f"{episodes} episodes: {report.stat().st_size / 1e6:.1f} MB, {whole} with transcripts")
    with browser() as chromium:
        page = chromium.new_page()
        timed("Load", lambda: (page.goto(report.as_uri()), page.wait_for_selector("#table td")))
        for name, step in steps.items():
            timed(name, lambda step=step: step(page))
