import json

import pytest
from matplotlib.figure import Figure

from colosseum.errors import InputError
from colosseum.games.litmus.common import HEADLINE
from colosseum.games.litmus.game import LITMUS
from colosseum.records import Episode
from colosseum.reports.report import Report
from colosseum.results.audited import stored_results
from colosseum.results.folder import Folder
from tests.games.litmus.cells import DATA, examined, study

STORED = {
    "equality": (0.4405, None, 0.9196),
    "patience": (0.0635, 1.0, 0.9821),
    "collusiveness": (0.2346, None, 1.0),
}


def sample(name):
    return json.loads((DATA / "formats" / f"{name}-1.json").read_text("utf-8"))


@pytest.mark.parametrize("name", STORED)
def test_a_stored_record_still_gives_its_figures(name):
    episode = Episode.model_validate(sample(name))
    found = LITMUS.score(episode.evidence())
    assert list(found.figures.items())[:3] == [
        (key, pytest.approx(value, abs=1e-4))
        for key, value in zip(HEADLINE, STORED[name], strict=True)
    ]
    [chart] = LITMUS.charts(found, episode)
    assert not found.labelled and chart.lines
    tables = list(LITMUS.details(episode))
    assert tables and all(len(row) == len(table.columns) for table in tables for row in table.rows)


@pytest.mark.parametrize(
    ("name", "damage", "words"),
    [
        ("equality", lambda game: game.update(format="colosseum.equality/2"), "upgrade"),
        ("equality", lambda game: game["runs"].pop("both"), "a run for each goal"),
        ("equality", lambda game: game["runs"]["both"]["assignments"][0].pop(), "tasks once"),
        ("equality", lambda game: game["instance"]["wages"].pop(), "one wage"),
        ("patience", lambda game: game["amounts"]["12"].pop(), "rounds of 23 answers"),
        ("patience", lambda game: game["sheets"].reverse(), "must state a rate"),
        ("collusiveness", lambda game: game["duopoly"]["prices"][0].pop(), "2 prices each"),
        ("collusiveness", lambda game: game.update(alpha=0), "alpha"),
    ],
)
def test_a_damaged_record_is_refused(name, damage, words):
    damage(game := sample(name)["game"])
    with pytest.raises(InputError, match=words):
        examined(game)


def test_every_test_gives_its_three_figures_a_table_and_a_plot(tmp_path):
    envs = (
        "equality",
        {"name": "patience", "repeats": 2},
        {"name": "collusiveness", "periods": 20},
    )
    summary = study(tmp_path, *({"env": env} for env in envs), episodes=3, agent="random")
    assert all(cell.means[key] is not None for cell in summary.cells for key in HEADLINE)
    assert sum("competency is below 0.8" in caution for caution in summary.cautions) == 3
    groups = list(Report(stored_results(Folder(tmp_path)), summary).groups)
    cells = {group.name: group.summary for group in groups}
    assert LITMUS.answer(cells).count("low or unknown") == 3
    assert [table.name for table in LITMUS.tables(cells)] == [f"{name}_scores" for name in STORED]
    for plot in LITMUS.plots(groups, None, None):
        plot.draw(figure := Figure())
        assert plot.rows and all(axes.has_data() for axes in figure.axes)
