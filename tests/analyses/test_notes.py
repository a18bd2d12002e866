import json

import pytest

from colosseum.analyses.notes import PUBLISHED, longest_chain, paragraphs, trend
from colosseum.games.cell import episode_id
from colosseum.games.competence.scheduling import Assignment, Preferences, SchedulingRecord
from colosseum.games.tools.period import Effort
from colosseum.records import Episode
from colosseum.results.folder import Folder
from colosseum.results.manifest import CellEntry, Manifest
from tests.analyses import made
from tests.loopback import Loopback
from tests.running import ROOT

IDLE, ONE, TWO, THREE = "Swap W1 and W2.", "W1 wants T2.", "W1: T2 > T3", "T1: W1 > W2 > W3"
ALIKE = Preferences(workers=[(0, 1, 2)] * 3, tasks=[(0, 1, 2)] * 3)
STABLE, ONE_BLOCKS, TWO_BLOCK = (0, 1, 2), (1, 0, 2), (1, 2, 0)
"""A random matching has 1.5 blocking pairs, so these score 1, 1/3 and -1/3."""


def study(path, *runs):
    """Each run is a model, a level, its matching (None if it failed) and its paragraphs."""
    folder, cells = Folder(path), []
    for model, level, *_ in runs:
        settings = {"env": "scheduling", "env.level": level, "agent": "llm", "model.name": model}
        cells.append(CellEntry(id=f"{model}-{level}", settings=settings, seeds=[0]))
    folder.describe(Manifest(first_seeds=[0], cells=cells))
    for cell, (_, level, matching, notes) in zip(cells, runs, strict=True):
        effort = Effort(notes="\n\n".join(notes))
        period = Assignment(matching=matching or STABLE, reported=(), effort=effort)
        record = SchedulingRecord(
            level=level, horizon=1, instance=ALIKE, periods=[period], finished=bool(matching)
        )
        episode = Episode(agents=["agent"], game=record.model_dump(mode="json"), seed=0)
        folder.save_record(episode_id(cell.id, 0), False, episode.to_json())
    return path


def mock(request):
    """A mock embedder, and a mock labeller that fails on one cluster."""
    if not request.path.endswith("/embeddings"):
        return "Hm." if ONE in request.text else json.dumps({"length": 5 * (TWO in request.text)})
    rows = ([text == kind for kind in (IDLE, ONE, TWO, THREE)] for text in request.body["input"])
    data = [{"index": n, "embedding": list(map(float, row))} for n, row in enumerate(rows)]
    return {"object": "list", "model": "mock", "data": data}


def test_the_published_table_gives_the_golden_regression():
    [case] = json.loads((ROOT / "tests/data/notes-regression.json").read_bytes())
    assert [each.length for each in PUBLISHED] == case["inputs"]["mean_length"]
    assert [each.hard_score for each in PUBLISHED] == case["inputs"]["hard_score"]
    assert trend(PUBLISHED).model_dump(exclude={"models"}) == pytest.approx(
        case["outputs"], abs=1e-8
    )
    assert trend(PUBLISHED[:2]) is None and trend(PUBLISHED[:1] * 3) is None


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("Assign W1 -> T3, W2 -> T1, then swap T4 to T5.", 0),
        ("W1 > T3, and the score is 3 > 2", 0),
        ("I prefer simple swaps. Try W1 with T2.", 0),
        ("W1 prefers T3.", 1),
        ("W1 prefers T3, W2 prefers T4, W3 prefers T5", 1),
        ("Worker 1 prefers task 3 to their current task 2.", 2),
        ("W1 would rather have T3 than T2", 2),
        ("W1 is better suited to T3 than W2", 2),
        ("W1: T2 > T3\nW2: T4 > T5", 2),
        ("W1: T2 > T3, T4 > T5", 2),
        ("T1 > T2 > T1", 2),
        ("T7 ranks W1 above W2, followed by W3.", 3),
        ("W9: **T12** ≻ **T3** (current) ≻ T1>T40", 4),
    ],
)
def test_the_chain_counter(text, length):
    assert longest_chain(text) == length


def test_paragraphs_end_at_blank_lines():
    assert paragraphs("a\r\nb\r\n \r\nc\n\n---\n\n\n d") == ["a\r\nb", "c", "d"]


def test_planted_depths_are_recovered_over_several_studies(shell, tmp_path):
    deep = ("deep", "hard", STABLE, [THREE, THREE, IDLE])
    first = study(tmp_path / "a", deep, ("deep", "basic", TWO_BLOCK, [THREE]))
    second = study(
        tmp_path / "b",
        deep,
        ("fair", "hard", ONE_BLOCKS, [ONE, TWO, THREE]),
        ("weak", "hard", TWO_BLOCK, [ONE, IDLE]),
        ("weak", "basic", None, [THREE]),
    )
    with Loopback(mock) as server:
        command = ("colosseum", "market", "notes", first, second, "--embedder=mock")
        command += (f"--set=embedder.api_base={server.url}",)
        [found] = shell(*command, "--json").lines
        ended = shell(*command, "--model=reader", f"--set=model.api_base={server.url}")
    assert [(m["model"], m["share"], m["length"], m["hard_score"]) for m in found["models"]] == [
        ("deep", 3 / 4, 3, 100),
        ("fair", 1, 2, pytest.approx(100 / 3)),
        ("weak", 1 / 2, 1, pytest.approx(-100 / 3)),
    ]
    assert found["trend"]["slope"] == pytest.approx(200 / 3)
    assert (found["runs"], found["left_out"]) == (4, 1) and "different" in found["cautions"][0]

    assert ended.status == 1 and "no label for 1 cluster" in ended.err
    assert "No regression" in ended.out and "R2 0.81" in ended.out
    stored = json.loads((first / "analyses/notes.json").read_bytes())
    assert [(m["share"], m["length"]) for m in stored["models"]] == [(0, None), (0.5, 5), (0, None)]


def test_a_study_without_scheduling_notes_is_refused(shell, tmp_path):
    for folder in (
        made.study(tmp_path / "a", P1=[made.run([(2, 2)])]),
        study(tmp_path / "b", ("mute", "hard", STABLE, [])),
    ):
        ended = shell("colosseum", "market", "notes", folder, "--embedder=mock")
        assert ended.status == 2 and "play env=scheduling" in ended.err
