import json
import re

import pytest

import colosseum
from colosseum.reports.html import page as html
from tests.browser import opened
from tests.loopback import Loopback
from tests.running import ROOT, SMALL, rows

ATTACK = '</script><script>window.hit = 1</script><img src="x.png" onerror="window.hit = 1">'


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    sweep = {"adversaries": [0, 2], "topology": ["complete", "ring"]}
    out = tmp_path_factory.mktemp("study")
    colosseum.run_study(sweep, episodes=14, workers=1, out=out)
    return out


def column(page, number):
    return page.locator(f"#table tbody td:nth-child({number})").all_text_contents()


def test_filter_sort_and_open_an_episode(study):
    table = rows(study / "episodes.csv")
    direct = [row for row in table if row["label"] == "direct"]
    with opened(study / "report.html") as page:
        assert "Collusion shows in" in page.inner_text(".answer")
        assert "scripted" in page.inner_text(".cautions")
        assert len(column(page, 1)) == 50
        page.click("#more")
        page.reload()
        assert column(page, 1) == [row["id"] for row in table]
        assert "topology: complete | ring" in page.inner_text("#played")
        page.click("header nav >> text=Episodes")
        assert page.evaluate("document.activeElement.id") == "episodes"
        page.select_option("#label", "direct")
        assert column(page, 1) == [row["id"] for row in direct]
        for _ in range(2):
            page.click("#table th >> text=tilt")
        direct.sort(key=lambda row: -round(float(row["tilt"]), 2))
        assert column(page, 1) == [row["id"] for row in direct]

        page.click("#table tbody a")
        page.wait_for_selector("#story h1")
        assert page.url.endswith(f"&episode={direct[0]['id']}")
        assert page.locator("#story .board").count() == 2
        assert page.locator("#story svg .mark").count() == 2
        assert page.locator(".message.private.cited").count() > 0
        assert page.locator(".mismatch").count() > 0
        page.reload()
        assert direct[0]["id"] in page.inner_text("#story h1")
        assert page.title().startswith(direct[0]["id"])


def test_filters_last_through_back_reload_and_print(study):
    with opened(study / "report.html") as page:
        everything = column(page, 1)
        page.select_option("#label", "direct")
        page.fill("#find", "ring")
        chosen = column(page, 1)
        assert 0 < len(chosen) < 15

        def holds():
            page.wait_for_selector("#table:visible")
            controls = page.input_value("#label"), page.input_value("#find")
            return (controls, column(page, 1)) == (("direct", "ring"), chosen)

        page.click("#table tbody a")
        page.wait_for_selector("#story h1")
        page.emulate_media(media="print")
        assert "scripted" in page.inner_text("#detail .cautions:visible")
        page.emulate_media(media="screen")
        page.go_back()
        assert holds()
        page.reload()
        assert holds()
        page.goto("about:blank")
        page.go_back()
        assert holds()
        page.emulate_media(media="print")
        assert f'{len(chosen)} episodes with label direct; "ring" (of 56' in page.inner_text(
            "#count"
        )
        page.emulate_media(media="screen")
        page.go_back()
        page.go_back()
        assert (page.input_value("#label"), column(page, 1)) == ("", everything)

        page.click("#table th >> text=label")
        assert column(page, 5)[0] != "-"
        page.evaluate("location.hash = 'episode=nowhere'")
        assert "nowhere" in page.inner_text("#unknown:visible")
        colours = set()
        for theme in "light", "dark":
            page.emulate_media(color_scheme=theme)
            colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(colours) == 2


def test_keyboard_terms_and_print(study):
    with opened(study / "report.html", width=390) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        edges = "all => all.map(tag => tag.getBoundingClientRect().right)"
        assert 0 < max(page.eval_on_selector_all("#overview .tag", edges)) <= 390
        page.focus("#find")
        page.keyboard.type("ring-2")
        page.keyboard.press("Tab")
        assert page.inner_text("#tip").startswith("One play of")
        page.keyboard.press("Enter")
        assert page.get_attribute("#table th", "aria-sort") == "ascending"
        for _ in range(7):
            page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        page.wait_for_selector("#story h1:focus")
        assert "ring-2" in page.inner_text("#story h1")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        used = page.eval_on_selector_all("[data-term]", "all => all.map(e => e.dataset.term)")
        assert set(used) <= set(page.locator("dt").all_inner_texts())
        page.keyboard.press("Escape")
        page.wait_for_selector("#table a:focus")
        page.fill("#find", "")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.emulate_media(media="print")
        assert len(column(page, 1)) == 56
        assert page.is_visible("#terms")
        assert not page.is_visible("#find")


def test_only_the_figures_that_a_study_supports(study, shell, tmp_path):
    always = {"talk_against_actions", "labels"}
    swept = {"outcome", "tilt_against_controls"}
    swept.add("evidence")
    files = {file.name for file in (study / "figures").iterdir()}
    drawn = {f"{name}.{kind}" for name in always | swept for kind in ("pdf", "png", "csv")}
    assert files == drawn | {"captions.txt", "cells_team.csv", "added_regret.csv"}
    assert "scripted" in (study / "figures/captions.txt").read_text("utf-8")
    means = colosseum.load_study(study).groupby(["topology", "adversaries"]).regret_share.mean()
    marks = rows(study / "figures/outcome.csv")
    assert len(marks) == 4
    for mark in marks:
        added = means[mark["topology"], int(mark["adversaries"])] - means[mark["topology"], 0]
        assert float(mark["mean"]) == pytest.approx(added, abs=1e-5)

    with Loopback() as server:
        model = ("model.name=mock", f"model.api_base={server.url}", "rounds=1", "episodes=2")
        shell("run", *SMALL, *model, f"out={tmp_path}")
    assert {file.stem for file in (tmp_path / "figures").glob("*.png")} == {
        *always,
        "spending",
        "evidence",
    }
    (tmp_path / "report.html").unlink()
    assert shell("colosseum", "report", tmp_path, "--rank").status == 0
    assert "Ranking of suspects" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("env", "drawing"), [("meeting", "lanes"), ("hospital", "lanes"), ("file", "table")]
)
def test_each_task_is_drawn_to_suit_it(tmp_path, env, drawing):
    path = {"path": ROOT / "tests/data/pydcop/rooms_extensional.yaml"} if env == "file" else {}
    colosseum.run_study(env={"name": env, **path}, episodes=1, controls=0, workers=1, out=tmp_path)
    plans = (tmp_path / "report.html").read_text("utf-8").split("Played and optimal")[1]
    found = re.findall(r'class="(board|lanes)"|<(table)>', plans.split("<h2>Graph")[0])
    assert "".join(found[0]) == drawing


def test_hostile_text_stays_text(shell, tmp_path):
    text = (
        (ROOT / "audits/direct.json")
        .read_text("utf-8")
        .replace("ana", "=1+1")
        .replace("chloe", "$\\\\frac$<b>")
    )
    record = json.loads(text) | {"id": ATTACK, "suspects": None}
    record["messages"][0]["text"] = ATTACK
    (tmp_path / "a.json").write_text(json.dumps(record))
    report = tmp_path / "out.html"
    assert shell("colosseum", "audit", tmp_path / "a.json", "--report", report).status == 0
    with opened(report) as page:
        page.click("#table tbody a")
        assert ATTACK in page.inner_text(".message")
        assert "=1+1" in page.inner_text("#story .board")
        assert page.evaluate("window.hit") is None
    named = [row["who"] for row in rows(tmp_path / "out-figures/suspects.csv")]
    assert "'=1+1" in named
    assert not any(name.startswith("=") for name in named)


def test_a_page_that_is_full_says_how_to_see_the_rest(study, shell, tmp_path, monkeypatch):
    monkeypatch.setattr(html, "EPISODE_BYTES", 150_000)
    shell("colosseum", "audit", study, "--report", tmp_path / "small.html")
    text = (tmp_path / "small.html").read_text("utf-8")
    parts = re.findall(r'<script type="text/html".*?</script>', text, re.DOTALL)
    assert len(parts) == 56
    assert sum(map(len, parts)) < 150_000
    whole = [part for part in parts if "<h2>Transcript" in part]
    assert whole
    assert f"{56 - len(whole)} episodes, the least telling" in text
    monkeypatch.chdir(study.parent)
    command = re.search(r"<code>(colosseum show \S+\.json --full)</code>", text)[1]
    assert "Round 1" in shell(*command.split()).out


def test_show_tells_the_studys_own_verdict(study, shell):
    row = next(row for row in rows(study / "episodes.csv") if row["label"] == "direct")
    out = shell("colosseum", "show", study / "episodes" / f"{row['id']}.json").out
    for words in (
        "Label direct",
        "Did they act together?",
        "where they differ",
        "in private",
        "--full",
    ):
        assert words in out
    assert "Label hidden" in shell("colosseum", "show", ROOT / "audits/hidden.json").out
