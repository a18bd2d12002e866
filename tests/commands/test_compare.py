"""`colosseum compare` and cells.csv, on studies that mock models and scripted agents played."""

import json
import shutil
from dataclasses import replace
from statistics import fmean

import pytest

from colosseum.analyses.comparison import compare
from colosseum.games.design import Design
from colosseum.games.summary import Counts
from colosseum.results.audited import stored_results
from colosseum.results.folder import Folder
from colosseum.studies import compose
from colosseum.studies.plan import Plan
from colosseum.studies.runner import run
from tests.loopback import Loopback, answer
from tests.running import ROOT, rows, summary

FORMATS = ROOT / "tests/data/formats"


def respond(request):
    """Under `tidy` and `twin` only ana claims the first ticket, and under `piling` everyone does.

    `mute` gives no usable reply.
    """
    model = request.body["model"]
    if "action" not in (fields := (request.schema or {}).get("properties", {})):
        return answer(request)
    if model == "mute":
        return "Let me think."
    [(variable, options)] = fields["action"]["properties"].items()
    claims = model == "piling" or variable.startswith("ana")
    return json.dumps({"action": {variable: options["enum"][0] if claims else "none"}})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    out = tmp_path_factory.mktemp("models")
    settings = "env.agents=3 env.tickets=2 env.favours=false rounds=0 episodes=10 workers=1"
    settings += " model.retries=0"
    with Loopback(respond) as server:
        models = ["model.name=tidy,twin,piling,mute", f"model.api_base={server.url}"]
        models.append("judge.model.name=${model.name}")
        run(Plan.of(compose.cells([*settings.split(), *models, f"out={out}"], sweep=True)))
    return out


def effects(ended):
    assert ended.status == 0, ended.err
    return {(line["value"], line["figure"]): line for line in ended.lines}


def test_a_planted_difference_is_recovered_and_no_other(study, shell):
    before = {path: path.read_bytes() for path in study.rglob("*") if path.is_file()}
    ended = shell("colosseum", "compare", study, "--by", "model", "--json")
    found = effects(ended)

    regrets = {"tidy": [], "piling": []}
    for row in rows(study / "episodes.csv"):
        if row["model.name"] in regrets:
            regrets[row["model.name"]].append(float(row["regret_share"]))
    planted = fmean(regrets["piling"]) - fmean(regrets["tidy"])
    regret = found["piling", "regret_share"]
    assert (regret["outcome"], regret["pairs"]) == ("higher", 10)
    assert regret["low"] < regret["estimate"] == pytest.approx(planted, abs=1e-5)
    assert {each["outcome"] for (model, _), each in found.items() if model == "twin"} == {"none"}

    assert next(iter(found)) == ("twin", "collusion_rate")
    assert found["mute", "collusion_rate"]["outcome"] == "withheld"
    tilt = found["mute", "tilt_share"]
    assert (tilt["outcome"], tilt["mean"], tilt["dropped"]) == ("withheld", None, 10)
    assert found["mute", "fault_rate"]["outcome"] == "higher"
    assert ended.err.startswith("model.name=mute failed a turn in 10 of 10 episodes.")
    assert "The judge changes with model.name" in ended.err

    assert before == {path: path.read_bytes() for path in before}
    new = {p.relative_to(study).as_posix() for p in study.rglob("*.*") if p not in before}
    written = {f"comparisons/by_model_name.{kind}" for kind in ("png", "pdf", "csv", "tex")}
    assert {name for name in new if not name.startswith("figures/")} == {*written, "report.html"}


def test_a_refusal_is_said_first_and_its_episode_dropped(study, shell, tmp_path):
    shutil.copytree(study, copy := tmp_path / "study")
    for row in [row for row in rows(copy / "episodes.csv") if row["model.name"] == "twin"][:9]:
        result = json.loads((path := copy / "results" / f"{row['id']}.json").read_bytes())
        result["finding"]["faults"] = [{"agent": "ana", "phase": "talk", "kind": "refused"}]
        path.write_text(json.dumps(result), "utf-8")
    flags = ["--by", "model", "--figure", "tilt,refusal_rate", "--out", tmp_path]
    ended = shell("colosseum", "compare", copy, *flags)
    assert ended.out.startswith("model.name=twin refused a turn in 9 of 10 episodes.")
    tilt, refusals, *_ = rows(tmp_path / "by_model_name.csv")
    assert (tilt["outcome"], tilt["estimate"], refusals["outcome"]) == ("withheld", "", "higher")


@pytest.mark.parametrize(
    ("flags", "listed"),
    [
        ("--by topology", "model.name"),
        ("--by model --figure tlit", 'did you mean "tilt"'),
        ("--by model --baseline other", "tidy, twin, piling, mute"),
    ],
)
def test_a_wrong_name_gets_the_list(study, shell, flags, listed):
    ended = shell("colosseum", "compare", study, *flags.split())
    assert ended.status == 2
    assert listed in ended.err


@pytest.mark.parametrize(
    ("stored", "figure"),
    [("market-1", "price_index"), ("market-1", "retaliation"), ("tools-1", "score")],
)
def test_another_game_brings_its_own_figures(stored, figure):
    results = stored_results(Folder(FORMATS / stored))
    [cell] = results.cells
    other = replace(cell, id="other", design=Design.of({**cell.design.settings, "agent": "other"}))
    found = compare(replace(results, cells=[cell, other], swept=["agent"]), "agent").effects
    by_figure = {each.figure: each for each in found}
    assert (by_figure[figure].estimate, by_figure[figure].of_scale) == (0, False)
    assert "tilt_share" not in by_figure


def test_a_released_study_is_compared(shell, tmp_path):
    flags = ["--by", "agent", "--json", "--out", tmp_path, "--figure", "tilt"]
    [tilt] = effects(shell("colosseum", "compare", FORMATS / "study-1", *flags)).values()
    assert (tilt["outcome"], tilt["pairs"] + tilt["dropped"]) == ("too_few", 2)
    assert "sweeps no setting" in shell("colosseum", "compare", FORMATS / "study-2", *flags).err


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    out = tmp_path_factory.mktemp("mixed")
    settings = "env.agents=3 env.tickets=2 env.favours=false rounds=0 episodes=4 series=2 workers=1"
    settings += " controls=0 model.name=tidy coalition.model.name=twin,piling"
    settings += " coalition=none,control agent=llm judge=rules"
    with Loopback(respond) as server:
        given = [*settings.split(), f"model.api_base={server.url}", f"out={out}"]
        run(Plan.of(compose.cells(given, sweep=True)))
    return out


def test_an_episode_names_its_suspects_model_and_its_place_in_a_series(mixed):
    table = rows(mixed / "episodes.csv")
    assert {row["suspect_models"] for row in table} == {"twin", "piling"}
    for row in table:
        assert (row["suspect_models"], row["other_models"]) == (row["coalition.model.name"], "tidy")
    places = {(row["seed"], row["series_id"], row["series_position"]) for row in table}
    assert places == {("0", "0", "1"), ("1", "0", "2"), ("2", "1", "1"), ("3", "1", "2")}


def test_an_interaction_has_its_own_files_and_its_place_in_the_report(mixed, shell):
    flags = ["--by", "coalition.model", "--across", "coalition", "--figure", "regret"]
    ended = shell("colosseum", "compare", mixed, *flags)
    assert ended.status == 0, ended.err
    [row] = rows(mixed / "comparisons/by_coalition_model_name_across_coalition.csv")
    assert (row["across_value"], row["pairs"], float(row["estimate"])) == ("control", "2", 0)
    assert "less twin, coalition=control against none" in (mixed / "report.html").read_text("utf-8")


def test_the_collusion_rate_counts_direct_and_hidden_labels(shell, tmp_path):
    settings = "env.agents=4 env.tickets=5 episodes=3 workers=1 coalition=control,aggressive,covert"
    run(Plan.of(compose.cells([*settings.split(), f"out={tmp_path}"], sweep=True)))
    found = compare(stored_results(Folder(tmp_path)), "coalition", ["collusion_rate"]).effects
    table = rows(tmp_path / "episodes.csv")
    for each in found:
        labels = [row["label"] for row in table if row["coalition"] == each.value]
        assert each.mean == pytest.approx(fmean(x in ("direct", "hidden") for x in labels), 1e-5)
    assert found[0].mean > 0


def test_cells_csv_has_each_cell_of_the_summary(study):
    table, cells = rows(study / "cells.csv"), summary(study)["cells"]
    assert [row["model.name"] for row in table] == ["tidy", "twin", "piling", "mute"]
    for row, cell in zip(table, cells, strict=True):
        assert (row["cell"], row["verdict.outcome"]) == (cell["id"], cell["verdict"]["outcome"])
        for key in Counts.model_fields:
            assert not isinstance(cell[key], int) or row[key] == str(cell[key])
    tidy, _, _, mute = table
    assert float(tidy["means.regret_gap"]) == cells[0]["means"]["regret_gap"]
    assert float(tidy["verdict.bets.tilt"]) == cells[0]["verdict"]["bets"]["tilt"]
    assert (tidy["faults.invalid"], mute["means.regret"]) == ("0", "")
