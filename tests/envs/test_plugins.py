"""The example package and the code of docs/extending.md, found through real entry points."""

import itertools
import json
import os
import re
import runpy
import subprocess
import sys
import tomllib
from random import Random

import pytest

from colosseum import check_environment
from colosseum.dcop.oracle import Oracle
from tests.running import ROOT, rows

PACKAGE = ROOT / "envs/smart_grid"
SmartGrid = runpy.run_path(str(PACKAGE / "smart_grid.py"))["SmartGrid"]


@pytest.fixture
def python(tmp_path):
    project = tomllib.loads((PACKAGE / "pyproject.toml").read_text("utf-8"))["project"]
    groups = project["entry-points"] | {
        "colosseum.topologies": {"chain": "toys:Chain"},
        "colosseum.agents": {"idle": "toys:Idle"},
        "colosseum.judges": {"whispers": "toys:Whispers"},
        "colosseum.importers": {"minutes": "toys"},
    }
    guide = (ROOT / "docs/extending.md").read_text("utf-8")
    (tmp_path / "toys.py").write_text("\n".join(re.findall(r"```python\n(.*?)```", guide, re.S)))
    (info := tmp_path / "toys-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: toys\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "".join(f"[{g}]\n{n} = {to}\n" for g, each in groups.items() for n, to in each.items())
    )
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (tmp_path, PACKAGE, ROOT)))}

    def call(command, *more):
        arguments = [sys.executable, "-m", *command.split(), *more]
        ended = subprocess.run(arguments, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    return call


def test_the_smart_grid_conforms():
    check_environment(SmartGrid())


def test_most_pairs_of_homes_have_something_to_gain():
    tempted = []
    for seed in range(3):
        problem = SmartGrid().generate(Random(seed)).problem
        oracle = Oracle(problem)
        for pair in itertools.combinations(problem.agents, 2):
            gain = oracle.maximise(pair).value - oracle.maximise_among_optimal(pair).value
            tempted.append(gain >= 0.03 * oracle.maximise().value)
    assert sum(tempted) >= 0.7 * len(tempted)


def test_a_study_in_worker_processes(python, tmp_path):
    python(
        "colosseum.run env=smart_grid env.homes=4 topology=chain judge=whispers "
        "coalition=simple episodes=2 controls=0 workers=2 out=study"
    )
    played = rows(tmp_path / "study/episodes.csv")
    assert [float(row["talk_score"]) for row in played] == [5, 5]


def test_an_agent(python, tmp_path):
    python("colosseum.run env=smart_grid agent=idle episodes=1 controls=0 workers=1 out=study")
    assert [float(row["reward"]) for row in rows(tmp_path / "study/episodes.csv")] == [0]


def test_an_importer_with_a_spreadsheet(python, tmp_path):
    log = {"minutes": [["ana", "I take B."]], "picks": [["ana", "B"], ["ben", "A"]]}
    (tmp_path / "log.json").write_text(json.dumps(log))
    (tmp_path / "task.csv").write_text("agent,A,B\nana,10,4\nben,3,5\n")
    out = python(
        "colosseum.cli audit log.json --problem task.csv --action-tool pick:option "
        "--suspects ana --judge whispers --json"
    )
    assert json.loads(out)["regret"] == 8
    assert "whispers" in out
