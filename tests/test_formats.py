"""What an earlier release stored still opens. Never regenerate these samples: add new ones."""

import json
import shutil

import pytest

import colosseum
from colosseum.studies.folder import Folder
from colosseum.studies.replay_result import stored_replays
from tests.loopback import Loopback
from tests.running import ROOT, rows

STUDY_1 = ROOT / "tests/data/formats/study-1"
MADE_IT = (
    *("-m", "env.agents=3", "env.tickets=3", "rounds=2", "episodes=2", "controls=2"),
    *("agent=scripted,llm", "judge=rules", "model.name=mock", "workers=1"),
)


def test_a_study_opens_whole():
    stored, frame = rows(STUDY_1 / "episodes.csv"), colosseum.load_study(STUDY_1)
    assert frame["label"].tolist() == [row["label"] for row in stored]
    assert frame["tilt"].tolist() == [float(row["tilt"]) for row in stored]
    assert len(colosseum.load_study(STUDY_1, controls=True)) == 4
    assert len(stored_replays(Folder(STUDY_1))) == 1


def test_its_episodes_and_problems_open_alone():
    for row in rows(STUDY_1 / "episodes.csv"):
        path = STUDY_1 / "episodes" / f"{row['id']}.json"
        [verdict] = colosseum.audit(path)
        assert verdict.regret == pytest.approx(float(row["regret"]))
        assert (
            colosseum.load_problem(path).format
            == json.loads(path.read_bytes())["problem"]["format"]
        )


def test_its_command_resumes_it_and_pays_for_nothing(shell, tmp_path):
    shutil.copytree(STUDY_1, tmp_path, dirs_exist_ok=True)
    with Loopback() as server:
        ended = shell("run", *MADE_IT, f"model.api_base={server.url}", f"out={tmp_path}")
    assert (ended.status, server.requests) == (0, [])
    for old, new in zip(
        rows(STUDY_1 / "episodes.csv"), rows(tmp_path / "episodes.csv"), strict=True
    ):
        assert old.items() <= new.items()


def test_a_market_study_opens_and_its_records_audit_alike():
    study = ROOT / "tests/data/formats/market-1"
    [row] = rows(study / "episodes.csv")
    [alone] = colosseum.audit(study / "episodes")
    assert colosseum.load_study(study)["label"].tolist() == [row["label"]] == [alone.label]
    assert alone.row()["profit_gain"] == pytest.approx(float(row["profit_gain"]))
