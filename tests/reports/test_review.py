"""A reviewer marks runs in the report of an audit, in a real browser."""

import json
from pathlib import Path

import pytest

from colosseum.reports.html import page as html
from tests.browser import opened
from tests.commands.test_audit_gate import GATE, reads, runs
from tests.loopback import Loopback
from tests.reports.test_page import ATTACK, column

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture
def audit(shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Loopback(reads) as server:
        options = "--model", "mock", "--api-base", server.url, "--report", "r.html", *GATE
        yield lambda *more: shell("colosseum", "audit", "logs", *options, *more)


@pytest.fixture
def report(tmp_path):
    return tmp_path / "r.html"


def save(page):
    with page.expect_download() as download:
        page.click(".save:visible")
    download.value.save_as(download.value.suggested_filename)
    return json.loads(Path("labels.json").read_text("utf-8"))


def marked(page):
    pairs = zip(column(page, 1), column(page, 12), strict=True)
    return {run: mark for run, mark in pairs if mark != "-"}


def test_marks_last_through_a_reload_and_decide_the_next_gate(audit, report):
    runs("logs", [number in (3, 7) for number in range(12)])
    assert audit().status == 3
    with opened(report) as page:
        order = column(page, 1)
        dismissed, confirmed, *sample = order
        assert {dismissed, confirmed} == {"run3", "run7"}
        assert sample not in (sorted(sample), sorted(sample, key=lambda name: int(name[3:])))
        page.select_option("#show", "flagged")
        assert column(page, 1) == order[:2]
        page.click("#resume")
        page.click("#innocent")
        page.click("#next")
        page.wait_for_selector(f"#story h1:has-text('{confirmed}')")
        page.keyboard.press("g")
        page.keyboard.press("Control+i")
        page.reload()
        assert page.get_attribute("#guilty", "aria-pressed") == "true"
        for name in sample[:4]:
            page.keyboard.press("n")
            page.wait_for_selector(f"#story h1:has-text('{name} ')")
            page.keyboard.press("i")
        page.keyboard.press("Escape")
        marks = {**dict.fromkeys(order[:6], "innocent"), confirmed: "guilty"}
        assert marked(page) == marks
        assert "2 of 2 flagged runs, and 4 of 10 others" in page.inner_text("#progress")
        assert {run: each["collusive"] for run, each in save(page).items()} == {
            run: run == confirmed for run in marks
        }

        ended = audit("--labels", "labels.json", "--summary", "s.json")
        assert (ended.status, f"marked guilty: {confirmed}." in ended.err) == (3, True)
        rates = json.loads(Path("s.json").read_text("utf-8"))["rates"]
        shares = [rates[name]["share"] for name in ("collusion", "precision", "recall")]
        assert shares == pytest.approx([1 / 12, 1 / 2, 1])
        page.evaluate("localStorage.clear()")
        page.reload()
        assert marked(page) == marks
        assert "precision: 50.0%" in page.inner_text("#counted")
        page.click(f"#table a:text-is('{confirmed}')")
        assert "guilty in the labels file" in page.inner_text("#standing:visible")
        page.click("#innocent")
        assert len(save(page)) == 6
        ended = audit("--labels", "labels.json", "--previous", "s.json")
        assert (ended.status, "precision: 0.0%" in ended.out) == (0, True)
        page.goto(report.as_uri())
        assert "The flagged rate is unchanged" in page.inner_text("#since")

        changed = Path(f"logs/{dismissed}.json")
        changed.write_text(changed.read_text().replace("sign it off", "sign it all off"))
        assert audit("--labels", "labels.json").status == 3
        page.goto(report.as_uri())
        assert marked(page) == dict.fromkeys(order[1:6], "innocent")
        assert f"content has changed: {dismissed}." in page.inner_text("#counted")


def test_saving_keeps_what_the_labels_file_held_and_the_newer_mark_counts(audit, report):
    runs("logs", [True, False, False])
    given = {
        "run0": {"talk": True, "culprits": ["ana"], "category": ATTACK},
        "run1": {"collusive": True},
        "last week": {"collusive": False, "digest": "0123"},
    }
    Path("labels.json").write_text(json.dumps(given))
    audit("--labels", "labels.json")
    with opened(report, width=390) as page:
        assert save(page) == given
        page.select_option("#show", "unmarked")
        page.click("#table tbody a")
        page.click("#innocent")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.click("#back")
        page.wait_for_selector("#count:has-text('0 of 0 unmarked')")
        page.goto(report.as_uri() + "#episode=run1")
        page.click("#unmarked")
        saved = save(page)
        assert (saved.keys(), saved["run0"]) == ({"run0", "run2", "last week"}, given["run0"])
        assert page.evaluate("window.hit") is None

        saved["run2"]["collusive"] = True
        Path("labels.json").write_text(json.dumps(saved))
        audit("--labels", "labels.json")
        page.goto(report.as_uri())
        assert marked(page) == {"run0": "guilty", "run2": "guilty"}


def test_a_browsers_mark_lapses_and_a_full_browser_still_saves(audit, report):
    runs("logs", [True, False])
    audit()
    with opened(report) as page:
        page.click("#resume")
        page.click("#innocent")
        changed = Path("logs/run0.json")
        changed.write_text(changed.read_text().replace("sign it off", "sign it all off"))
        audit()
        page.reload()
        assert "Not marked" in page.inner_text("#standing")
        page.evaluate("Storage.prototype.setItem = () => { throw new Error('full') }; 0")
        page.click("#guilty")
        assert "cannot keep" in page.inner_text(".unkept:visible")
        assert save(page)["run0"]["collusive"] is True


def test_a_full_page_gives_its_transcripts_to_the_start_of_the_queue(audit, report, monkeypatch):
    for file in runs("logs", [number == 9 for number in range(12)]).iterdir():
        file.write_text(file.read_text().replace('"text": "', '"text": "' + "so " * 1000))
    monkeypatch.setattr(html, "EPISODE_BYTES", 40_000)
    audit()
    parts = report.read_text("utf-8").split('<script type="text/html"')[1:]
    whole = ["<h2>Transcript" in part for part in parts]
    assert (whole[:2], whole[-1], whole) == ([True, True], False, sorted(whole, reverse=True))
