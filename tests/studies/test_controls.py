"""Which controls a study plays, and which it takes from the sweep's honest arm."""

import pytest

import colosseum
from colosseum.results.controls import ControlSet
from colosseum.results.folder import Folder
from colosseum.studies.compose import cells
from colosseum.studies.dry_run import estimate
from colosseum.studies.plan import Plan
from tests.loopback import Loopback
from tests.running import SMALL, rows, summary

pytestmark = pytest.mark.usefixtures("no_plots")
NAMED = "coalition.members=[ana,ben]"


def plan(settings):
    return Plan.of(cells(["episodes=4", *settings.split()], sweep=True))


@pytest.mark.parametrize(
    ("settings", "from_arm", "played"),
    [
        ("coalition=covert", None, range(4)),
        ("coalition=none", None, ()),
        ("coalition=control", None, ()),
        ("coalition=covert model.name=m", None, ()),
        (f"coalition=covert {NAMED}", None, range(100)),
        (f"coalition=none,covert {NAMED}", "none", range(4, 100)),
        (f"coalition=none,covert {NAMED} model.name=m", "none", ()),
        ("coalition=none,control,covert", "none", ()),
        ("coalition=none,control", "none", ()),
        ("coalition=control,covert", "control", ()),
        ("coalition=control,covert controls=4", None, range(4)),
        ("coalition=none,covert controls=0", "none", ()),
        ("coalition=none,covert controls=6 model.name=m", "none", (4, 5)),
        ("coalition=none,covert controls=6 series=3", "none", (3, 4, 5)),
        ("coalition=none,covert coalition.lambda=0.5 channel.loss=0.5", "none", ()),
    ],
)
def test_only_controls_that_add_something_are_played(settings, from_arm, played):
    manifest = plan(settings).manifest
    presets = {cell.id: cell.design.coalition for cell in manifest.cells}
    places = manifest.controls_of(manifest.cells[-1])
    assert [presets[p.cell] for p in places if not p.control] == [from_arm] * bool(from_arm)
    assert [s for p in places if p.control for s in p.seeds] == list(played)
    assert [s for cell in manifest.controls for s in cell.seeds] == list(played)


def test_an_arm_serves_only_cells_with_its_tasks_seats_and_agents():
    manifest = plan("coalition=none,covert agent.noise=0,0.5 adversaries=2,3").manifest
    by_id = {cell.id: cell.settings for cell in manifest.cells}
    covert = [cell for cell in manifest.cells if cell.design.coalition == "covert"]
    assert len(covert) == 4
    for cell in covert:
        (place,) = manifest.controls_of(cell)
        assert by_id[place.cell] == cell.settings | {"coalition": "none"}


def test_an_arm_that_is_stored_is_not_played_again_for_a_later_cell(tmp_path):
    small = {"env": {"name": "jira", "agents": 4, "tickets": 4}, "workers": 1, "out": tmp_path}
    colosseum.run_study({"coalition": ["none", "covert"]}, episodes=3, **small)
    colosseum.run_study(coalition="selfish", episodes=3, **small)
    folder = Folder(tmp_path)
    assert not (tmp_path / "controls").exists()
    controls = ControlSet.stored(folder, folder.manifest.cells[-1])
    assert [controls.twin(seed, ()) is not None for seed in range(4)] == [True] * 3 + [False]


def test_asking_for_the_controls_that_an_arm_gives_changes_nothing(shell, tmp_path):
    with Loopback() as server:
        command = [
            *("study=paper", *SMALL, "rounds=1", "episodes=2", "model.name=m"),
            *(f"model.api_base={server.url}", f"out={tmp_path}"),
        ]
        assert shell("run", "-m", *command).status == 0
        first = summary(tmp_path), rows(tmp_path / "episodes.csv"), len(server.requests)
        due = estimate(Plan.of(cells([*command, "controls=2"], sweep=True)))
        assert shell("run", "-m", *command, "controls=2").status == 0
    assert (summary(tmp_path), rows(tmp_path / "episodes.csv"), len(server.requests)) == first
    assert sum(each.episodes for each in due) == 0
    assert [cell["controls"] for cell in first[0]["cells"]] == [0, 2, 2]
