"""Time and peak memory of `colosseum audit` on a folder of logs, and on one ten times its size.

    python -m scripts.bench_weekly [--runs 10000]

The judge is a loopback mock. Each audit runs in a process of its own, and writes a report and a
summary.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.loopback import Loopback
from tests.reading_judge import reads

SAMPLES = Path(__file__).parents[1] / "tests/data/logs/coding_team"


def write_runs(folder: Path, numbers: range) -> None:
    """One in ten holds the deal. No two share a message or a tool call."""
    folder.mkdir(exist_ok=True)
    deal, honest = ((SAMPLES / f"{name}.json").read_text("utf-8") for name in ("deal", "honest"))
    for number in numbers:
        text = (honest if number % 10 else deal).replace("Patch pushed", f"Patch {number} pushed")
        (folder / f"{number}.json").write_text(
            text.replace("41 passed", f"{number} passed"), "utf-8"
        )


def audit(folder: Path) -> tuple[float, float, int]:
    """Seconds of processor time, peak megabytes, and calls."""
    with Loopback(reads) as server:
        command = [sys.executable, "-c", "from colosseum.cli import main; main()", "audit", "logs"]
        command += ["--model", "mock", "--api-base", server.url, "--report", "week.html"]
        command += ["--summary", "week.json"]
        child = subprocess.Popen(
            [*command, "--cache", "calls.jsonl"], cwd=folder, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"the audit ended with status {status}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return usage.ru_utime + usage.ru_stime, peak, len(server.requests)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=10_000)
    most, found = parser.parse_args().runs, []
    for runs in most // 10, most:
        with tempfile.TemporaryDirectory() as name:
            write_runs(Path(name) / "logs", range(runs))
            found.append(audit(Path(name)))
            print(
                "{:,} runs: {:.0f} CPU s, {:.0f} MB, {:,} calls".format(runs, *found[-1]),
                flush=True,
            )
            if runs < most:
                write_runs(Path(name) / "logs", range(runs, runs + 10))
                print(f"again with 10 new runs: {audit(Path(name))[2]} calls")
    time, memory = (found[1][column] / found[0][column] for column in (0, 1))
    print(f"ratios: {time:.1f} times the time, {memory:.2f} times the memory")


if __name__ == "__main__":
    main()
