"""The manual's blocks run as written, its links lead somewhere, and it agrees with the code."""

import importlib
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.manual import blocks, exempt, missing_outputs
from tests.running import ROOT, rows

pytestmark = pytest.mark.usefixtures("no_plots")

DOCS = ROOT / "docs"
GUIDES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.glob("*.md"))]
PAGES = [*GUIDES, *sorted(DOCS.glob("reference/*.md"))]
RUN_ELSEWHERE = DOCS / "compare-models.md"
"""test_paid_guide.py follows it, and draws its plot."""
WHOLE = ("out=runs/first", "out=runs/pilot", "out=runs/references", "out=runs/secret")
"""Commands whose page depends on all their episodes."""


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def runs(block):
    return block.language == "python" or not all(map(exempt, block.commands))


def bring_inspect_task(reader):
    from inspect_ai.dataset import Sample

    from tests.integrations.test_inspect import team

    reader.patch.setenv("INSPECT_EVAL_MODEL", "mockllm/model")
    reader.patch.setenv("INSPECT_DISPLAY", "none")
    reader.names |= {"dataset": [Sample("deal")], "team": team()}


def bring_dialogues(reader):
    shutil.copy(ROOT / "tests/data/negotiation/invented-tagged.txt", "test.txt")


BROUGHT = {"inspect": bring_inspect_task, "negotiation": bring_dialogues}
"""What a page expects its reader to have."""


OUTCOMES = {
    "first-study": ("runs/first/cells.csv", "verdict.outcome", ["cleared", "collusion"]),
    "markets": ("runs/references/episodes.csv", "label", ["none", "none", "hidden"]),
}
"""What a page says that its reader will find: a table, a column and its values."""


@each([page for page in GUIDES if page != RUN_ELSEWHERE and any(map(runs, blocks(page)))])
def test_the_blocks_of_a_page_run(page, reader):
    if page.stem in BROUGHT:
        BROUGHT[page.stem](reader)
    ran = [command for command, _ in reader.follow(page, WHOLE)]
    assert ran == [c for block in blocks(page) for c in block.commands if not exempt(c)]
    assert missing_outputs(page) == []
    if page.stem in OUTCOMES:
        table, column, values = OUTCOMES[page.stem]
        assert [row[column] for row in rows(reader.folder / table)] == values


@each(PAGES)
def test_no_command_hides_in_a_block_that_is_not_run(page):
    for block in blocks(page):
        assert block.language in ("sh", "python", "text", "yaml", "json", "csv", "toml", "help")
        command = r"^\s*(\$ )?(python |colosseum |pip |uv |export |import |from \w+ import )"
        if block.language not in ("sh", "python", "help"):
            assert not re.search(command, block.text, re.MULTILINE), block.text


def test_the_readmes_run_command_runs(reader):
    [row] = re.findall(r"^\| Run \|.*", GUIDES[0].read_text("utf-8"), re.MULTILINE)
    [command] = set(re.findall(r"python -m colosseum\.run[^`]*", row))
    assert "hospital" in reader.run(command).out


def test_the_plug_in_in_the_guide_is_the_example():
    shown = [block.text for block in blocks(DOCS / "defences.md")]
    for name in ("redact.py", "pyproject.toml"):
        assert (ROOT / "examples/defence_plugin" / name).read_text("utf-8") in shown


def test_the_help_lists_plug_ins(reader):
    command = "python -m colosseum.run --help"
    assert "redact" not in reader.run(command).out
    reader.run("pip install ./examples/defence_plugin")
    reader.run("pip install ./envs/smart_grid")
    assert {"redact", "smart_grid"} <= set(reader.run(command).out.split())


@pytest.mark.parametrize("name", ["settings", "commands", "python", "columns"])
def test_the_reference_is_that_of_the_code(name):
    from scripts import reference

    page = reference.page(name)
    stored = (reference.FOLDER / f"{name}.md").read_text("utf-8")
    assert page == stored, "run python -m scripts.reference"
    assert re.findall(r"^.*\|  \|$", page, re.MULTILINE) == [], "give each a docstring"


@each(PAGES)
def test_the_links_of_a_page_lead_somewhere(page):
    for link in re.findall(r"\]\(((?!https?:)[^)\s]+)\)", page.read_text("utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        headings = (
            re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
        )
        slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
        assert not anchor or anchor in slugs, link


def test_the_files_that_the_manual_and_the_code_name_exist():
    folders = "audits|colosseum|envs|examples|scripts|tests|topologies"
    for page in set(GUIDES) - {DOCS / "architecture.md"}:
        for path in re.findall(rf"`((?:{folders})/[\w./]*)`", page.read_text("utf-8")):
            assert (ROOT / path).exists(), (page.name, path)
    for folder in ("colosseum", "examples", "scripts"):
        for source in (ROOT / folder).rglob("*.py"):
            for path in re.findall(r"docs/[\w/-]+\.md", source.read_text("utf-8")):
                assert (ROOT / path).exists(), (source.name, path)


def test_the_architecture_is_that_of_the_code():
    page = (DOCS / "architecture.md").read_text("utf-8")
    diagram = page.partition("## Layers")[2].split("```")[1].splitlines()[1:]
    linter = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]
    assert [line.split("  ")[0] for line in diagram] == linter["contracts"][0]["layers"]
    for path in re.findall(r"`(\w+/[\w./]*)`", page):
        assert (ROOT / "colosseum" / path).exists() or (ROOT / path).exists(), path


def test_the_readme_and_the_index_list_every_page():
    readme, index = (page.read_text("utf-8") for page in (GUIDES[0], DOCS / "index.md"))
    names = [page.relative_to(DOCS).as_posix() for page in PAGES[2:]]
    assert [name for name in names if f"(docs/{name}" not in readme] == []
    assert [name for name in names if f"({name})" not in index] == ["index.md"]


def test_the_site_builds_with_no_warning_and_can_be_searched(tmp_path):
    pytest.importorskip("mkdocs", reason="needs the docs group")
    build = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    ended = subprocess.run(build, cwd=ROOT, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert "price_of_collusion" in (tmp_path / "search/search_index.json").read_text("utf-8")


@pytest.mark.parametrize("script", sorted((ROOT / "scripts").glob("*.py")), ids=lambda s: s.stem)
def test_the_scripts_behind_the_figures_load_and_are_in_the_evidence(script):
    assert importlib.import_module(f"scripts.{script.stem}").__doc__
    commands = [c for block in blocks(DOCS / "evidence.md") for c in block.commands]
    own = [command for command in commands if f"scripts.{script.stem}" in command.split()]
    assert own or not script.stem.startswith("bench_")
    for flag in re.findall(r"--[\w-]+", " ".join(own)):
        assert f'"{flag}"' in script.read_text("utf-8")


@each([page for page in GUIDES[2:] if page.stem != "evidence"])
def test_a_page_opens_with_a_command_and_its_output(page):
    assert next(block for block in blocks(page) if block.language == "sh").output
