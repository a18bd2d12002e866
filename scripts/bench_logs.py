"""Time and peak memory of `colosseum convert` on a log, and on one ten times its size.

Each conversion runs in a process of its own. Start-up, measured on the sample itself, is
taken off the times. Exits 1 if the larger log takes over twice as long for each byte.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "audits" / "logs"
SHAPES = ("one episode", "many episodes")


def write_log(path: Path, shape: str, megabytes: float) -> int:
    """Repeats the LangGraph sample with fresh ids, and returns how many times."""
    sample = json.dumps(json.loads((SAMPLES / "langgraph.json").read_text("utf-8")))[1:-1]
    copies = max(1, round(megabytes * 1e6 / len(sample)))
    with path.open("w", encoding="utf-8") as file:
        file.write("[")
        for copy in range(copies):
            file.write(("," if shape == "one episode" else "]\n[") if copy else "")
            file.write(sample.replace('"call_', f'"call_{copy}').replace('"lc_', f'"lc_{copy}'))
        file.write("]")
    return copies


def measure(folder: Path, shape: str, megabytes: float) -> tuple[float, float, float]:
    """The log's megabytes, the seconds of processor time, and the peak megabytes of memory."""
    log, out = folder / "log.json", folder / "episodes.jsonl"
    copies = write_log(log, shape, megabytes)
    command = [sys.executable, "-c", "from colosseum.cli import main; main()", "convert", str(log)]
    with out.open("w") as file:
        child = subprocess.Popen([*command, "--mapping", SAMPLES / "mapping.yaml"], stdout=file)
        _, status, usage = os.wait4(child.pid, 0)
    # Counted without parsing, since a child's peak starts from its parent's.
    with out.open("rb") as lines:
        messages = sum(line.count(b'"sender"') for line in lines)
    if status or messages != 8 * copies:
        sys.exit(f"the conversion gave {messages} of {8 * copies} messages (status {status})")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return log.stat().st_size / 1e6, usage.ru_utime + usage.ru_stime, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=100, help="the larger log's size")
    largest = parser.parse_args().megabytes
    ratios = []
    with tempfile.TemporaryDirectory() as name:
        _, start_up, floor = min(measure(Path(name), SHAPES[0], 0) for _ in range(3))
        print(f"start-up: {start_up:.2f} s, {floor:.0f} MB")
        for shape in SHAPES:
            rates = []
            for megabytes in (largest / 10, largest):
                size, seconds, peak = measure(Path(name), shape, megabytes)
                print(f"{shape}, {size:.1f} MB: {seconds - start_up:.2f} s, peak {peak:.0f} MB")
                rates.append((seconds - start_up) / size)
            if min(rates) <= 0:
                sys.exit("the logs are too small to time; raise --megabytes")
            ratios.append(rates[1] / rates[0])
            print(f"{shape}: time for each byte, larger over smaller: {ratios[-1]:.2f}")
    sys.exit(max(ratios) > 2)


if __name__ == "__main__":
    main()
