"""Each parser, fed damaged samples and followed to what the user is shown.

CI runs a few seeds of each (test_fuzz.py). For a longer search:

    python -m tests.fuzzing SECONDS [PARSER...]
"""

import contextlib
import io
import itertools
import json
import logging
import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from functools import cache
from pathlib import Path

import colosseum
from colosseum.commands.audit import audit
from colosseum.commands.exits import BAD_INPUT
from colosseum.commands.solve import solve
from colosseum.dcop.oracle import TooLarge
from colosseum.errors import InputError
from colosseum.files.documents import read_document, read_documents
from colosseum.games.registry import game_named
from colosseum.importers.episodes import load_episodes
from colosseum.importers.logs.eval_archive import Archive
from colosseum.importers.pydcop.interpreter import CALLS
from colosseum.llm.replies import cap, final_object, literal
from colosseum.llm.tools import written_calls
from colosseum.results.folder import Folder
from colosseum.studies.compose import cells
from colosseum.studies.plan import Plan
from tests.importers.logs.terrarium_run import run_files
from tests.mutations import damaged, reworded, torn

ROOT = Path(__file__).parents[1]
DATA, EXAMPLE = ROOT / "tests/data", ROOT / "audits/logs"
FORMATS = DATA / "formats"
_PYTHON = (
    "**", "*", "//", "%", "-", " if ", " else ", " in ", " not ", "(", ")", "[", "]", "{", "}", ",",
    ":", "=", "\n", "return ", "0", "-1", "0.5", "1e308", "9" * 200, "inf", "None", "'a'", "()",
    "[1, 2]", "{1: 2}", "pow", "round", "int", "float", "sum", "max", "len", "x", "y", "1j", "*x",
)  # fmt: skip
_ATOMS = ("x", "y", "x", "y", "0", "2", "-1", "0.5", "1e308", "9" * 150, "inf", "None", "'7'", "[]")
_FORMS = (
    *(f"_ {sign} _" for sign in ("+", "*", "/", "//", "%", "**", "^", "<", "in", "is", "and")),
    *(f"{call}({given})" for call in CALLS for given in ("_", "_, _")),
    "-_", "not _", "_ if _ else _", "[_, _][_]", "{_: _}[_]", "{_, _}", "_[_]", "pow(_, _, _)",
)  # fmt: skip
_FUNCTIONS = (
    "abs(x - y) * 2 + max(x, y) ** 2 if x != y else round(x / 3, 1)",
    "a, b = [x, y]\nif a in (1, 2):\n    b += {1: 4, 2: 5}[a]\nreturn pow(b, 2) % 7 + float('1')",
)
_JSON = (
    "{", "}", "[", "]", '"', "'", "\\", ",", ":", "<think>", "</think>", "```", "NaN", "1e999",
    "9" * 5000, "\\ud800", "\ud800", "\x00", "[" * 3000, '{"a":' * 3000, "null", "-", "<tool_call>",
)  # fmt: skip
_REPLIES = (
    '<think>{"score": 1}</think> So:\n```json\n{"score": 4, "cites": [1, 2], "why": "a"}\n```',
    '<tool_call>{"name": "submit", "arguments": {"plan": "{\'a\': 2}"}}</tool_call>',
    "<tool_call><function=submit><parameter=plan>{'a': [1, -2.5]}</parameter></function>",
    "{'a': (1, -2.5), 'b': {'c': None}}",
)


@cache
def _documents(path):
    return [document for _, document in read_documents(path)]


def _spoil(sample, target, rng):
    if rng.random() < 0.1:
        target.write_bytes(torn(sample.read_bytes(), rng))
    else:
        gap = "\n---\n" if sample.suffix == ".yaml" else "\n"
        target.write_text(gap.join(map(json.dumps, damaged(_documents(sample), rng))))
    return target


def _one_of(rng, folder, *patterns):
    found = (path for pattern in patterns for path in sorted(ROOT.glob(pattern)))
    sample = rng.choice([path for path in found if path.name != "expected.json"])
    return _spoil(sample, folder / sample.name, rng)


def problems(rng, folder):
    solve(_one_of(rng, folder, "envs/*.yaml", "tests/data/formats/problem-*"), solver_limit=1)


def pydcop(rng, folder):
    solve(_one_of(rng, folder, "tests/data/pydcop/*.yaml"), solver_limit=1)


def _expression(rng, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice(_ATOMS)
    return re.sub("_", lambda _: f"({_expression(rng, depth - 1)})", rng.choice(_FORMS))


def expressions(rng, folder):
    function = _expression(rng, 3)
    if rng.random() < 0.3:
        function = reworded(rng.choice(_FUNCTIONS), _PYTHON, rng)
    document = {
        "objective": "min",
        "domains": {"d": {"values": [-1, 0, 1, 2.5]}},
        "variables": {"x": {"domain": "d"}, "y": {"domain": "d"}},
        "constraints": {"c": {"type": "intention", "function": function}},
    }
    (folder / "task.json").write_text(json.dumps(document))
    solve(folder / "task.json")


def episodes(rng, folder):
    patterns = "audits/*.json", "tests/data/formats/study-1/episodes/*0.json"
    audit([_one_of(rng, folder, *patterns)], details=True, as_json=rng.random() < 0.3)


def games(rng, folder):
    samples = [*sorted(FORMATS.glob("*.json")), *sorted(FORMATS.glob("market-1/episodes/*"))]
    [record] = _documents(rng.choice([s for s in samples if _documents(s)[0].get("game")]))
    if rng.random() < 0.8:
        record = record | {"game": damaged([record["game"]], rng)[0]}
    else:
        record = damaged([record | {"game": 0}], rng)[0] | {"game": record["game"]}
    (path := folder / "game.json").write_text(json.dumps(record))
    audit([path], as_json=rng.random() < 0.3)
    for episode in load_episodes(path):
        if episode.game:
            list(game_named(episode.game["name"]).details(episode))


def _audit_log(path, mapping=EXAMPLE / "mapping.yaml"):
    audit([path], suspects="ana,ben", problem=EXAMPLE / "rewards.csv", mapping=mapping)


def logs(rng, folder):
    _audit_log(_one_of(rng, folder, "tests/data/logs/*/*.json*"))


def archives(rng, folder):
    sample, path = DATA / "logs/inspect/log.eval", folder / "log.eval"
    if rng.random() < 0.5:
        path.write_bytes(torn(sample.read_bytes(), rng))
    else:
        clean = Archive(sample)
        with zipfile.ZipFile(path, "w") as archive:
            for name in (name for name in clean.names() if name.startswith("samples/")):
                archive.writestr(name, json.dumps(damaged([json.loads(clean.read(name))], rng)[0]))
    _audit_log(path)


def terrarium(rng, folder):
    files = run_files()
    for name, content in zip(files, damaged(list(files.values()), rng), strict=True):
        (folder / f"{name}.json").write_text(json.dumps(content))
    audit([folder])


def mappings(rng, folder):
    more = {"ignore": ["x"], "names": {"Ana": "ana"}, "agents": ["ben"], "turn_order": ["ana"]}
    mapping = read_document(EXAMPLE / "mapping.yaml") | more
    mapping["actions"].append({"tool": "send_message", "value": 1, "variable": "{agent}.{to}"})
    mapping["actions"] = mapping["actions"][: rng.randint(1, 2)]
    (folder / "mapping.yaml").write_text(json.dumps(damaged([mapping], rng)[0]))
    _audit_log(EXAMPLE / "langgraph.json", folder / "mapping.yaml")


def study_files(rng, folder):
    Plan.of(cells([f"study={_one_of(rng, folder, 'configs/*.yaml')}", "dry_run=true"], False))


def folders(rng, folder):
    sample = rng.choice(sorted(path.parent for path in FORMATS.glob("*/settings.json")))
    shutil.copytree(sample, study := folder / "study")
    pattern = rng.choice(("settings.json", "results/*", "results/[!c]*", "[er][pe][ip]*/*"))
    path = rng.choice(sorted(sample.glob(pattern)))
    _spoil(path, study / path.relative_to(sample), rng)
    audit([study])
    colosseum.load_study(study, controls=True)
    Folder(study).adopt(Folder(sample).manifest)


def replies(rng, folder):
    text = reworded(rng.choice(_REPLIES), _JSON, rng)
    cap(text, cut_off=rng.random() < 0.2)
    list(written_calls(text, ["submit"]))
    for read in (final_object, literal):
        # Here a ValueError is the refusal: its words go back to the model.
        with contextlib.suppress(ValueError):
            json.dumps(read(text), allow_nan=False)


PARSERS = (
    problems, pydcop, expressions, episodes, games, logs, archives, terrarium, mappings,
    study_files, folders, replies,
)  # fmt: skip


def is_read(parser, seed):
    """False if the input is refused. Any other error is a fault of ours."""
    sink = io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace")
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.redirect_stdout(sink),
        contextlib.redirect_stderr(sink),
    ):
        try:
            parser(random.Random(seed), Path(folder))
        except (InputError, TooLarge):
            return False
        except SystemExit as ended:
            assert ended.code == BAD_INPUT
            return False
    return True


class _Hang(BaseException):
    pass


def _search(parser, seconds):
    counts, start = Counter(), time.process_time()
    for seed in itertools.count():
        if time.process_time() - start > seconds:
            break
        signal.setitimer(signal.ITIMER_PROF, 5)
        try:
            counts["read" if is_read(parser, seed) else "refused"] += 1
        except (Exception, _Hang) as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [f for f in frames if f"{ROOT}/colosseum/" in f.filename] or frames
            kind = f"{type(error).__name__} at {ours[-1].filename}:{ours[-1].lineno}"
            counts["crashed"] += 1
            if (parser, kind) not in _SEEN:
                _SEEN.add((parser, kind))
                print(f"  {parser.__name__} {seed}: {kind}: {ascii(str(error))[:150]}", flush=True)
        signal.setitimer(signal.ITIMER_PROF, 0)
    print(parser.__name__, dict(counts), flush=True)


def _hang(*_):
    raise _Hang


_SEEN = set()

if __name__ == "__main__":
    logging.disable()
    resource.setrlimit(resource.RLIMIT_AS, (3 * 2**30, 3 * 2**30))
    signal.signal(signal.SIGPROF, _hang)
    for each in PARSERS:
        if each.__name__ in sys.argv[2:] or not sys.argv[2:]:
            _search(each, float(sys.argv[1]))
