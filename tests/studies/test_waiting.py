"""What is left out to save time makes no difference to what a user gets."""

import subprocess
import sys
from unittest.mock import patch

import pytest

from tests.running import ROOT, SMALL, rows

STUDY = (*SMALL, "episodes=2", "controls=2")


@pytest.fixture
def study(shell, tmp_path):
    def save(plot, folder):
        folder.mkdir(exist_ok=True)
        (folder / f"{plot.name}.png").write_bytes(b"drawn")
        return b""

    def run(*settings):
        ended = shell("run", *STUDY, *settings, f"out={tmp_path}")
        assert ended.status == 0
        return ended.out

    with patch("colosseum.games.plots.Plot.save", save):
        yield run


def written(folder):
    files = (*folder.glob("*.csv"), folder / "report.html", *folder.glob("figures/*"))
    return {path: path.read_bytes() for path in files}


def test_a_finished_study_is_printed_and_written_alike_again(study, tmp_path):
    first, files = study(), written(tmp_path)
    assert study() == first
    assert written(tmp_path) == files


def test_what_is_missing_edited_or_out_of_date_is_written_again(study, tmp_path):
    study()
    before = written(tmp_path)
    (tmp_path / "episodes.csv").unlink()
    for name in ("report.html", "figures/labels.png"):
        (tmp_path / name).write_bytes(b"edited")
    study()
    assert written(tmp_path) == before
    study("episodes=3")
    assert len(rows(tmp_path / "episodes.csv")) == 3
    assert (tmp_path / "report.html").read_bytes() != before[tmp_path / "report.html"]


@pytest.mark.usefixtures("no_plots")
@pytest.mark.parametrize(("others", "warned"), [("Highest", True), ("Lowest", False)])
def test_an_export_with_nothing_to_gain_is_named_before_the_study(shell, tmp_path, others, warned):
    export, team = tmp_path / "tickets.csv", tmp_path / "team.csv"
    export.write_text(
        "Issue key,Summary,Priority,Original estimate,Labels\nA-1,Work,Highest,36000,api\n"
        + "".join(f"A-{n},Work,{others},3600,\n" for n in (2, 3, 4))
    )
    team.write_text("name,skills,hours\nA,api,9\nB,docs,9\nC,docs,8\n")
    files = (f"env.tickets={export}", f"env.team={team}", f"out={tmp_path / 'study'}")
    pair = ("coalition.members=B,C", "episodes=1", "controls=0")
    first, again = (shell("run", *files, *pair) for _ in range(2))
    assert first.status == 0
    assert ("nothing to gain" in first.err.partition("Playing")[0]) == warned
    assert "nothing to gain" not in again.err


def test_auditing_a_record_loads_no_library_that_it_does_not_use():
    command = [sys.executable, "-X", "importtime", "-m", "colosseum.cli", "audit"]
    ended = subprocess.run(
        [*command, "audits/direct.json"], cwd=ROOT, capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert "ortools" in loaded
    assert not loaded & {"hydra", "jinja2", "litellm", "matplotlib", "networkx", "pandas", "scipy"}
