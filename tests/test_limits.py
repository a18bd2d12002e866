"""Small files that ask for too much, all given to one process with little memory and time."""

import json
import subprocess
import sys
import zipfile

import pytest

from colosseum.files import limits
from tests.running import ROOT

pytest.importorskip("resource")

CAPPED = """
import contextlib, io, json, os, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from colosseum import cli, run
for command, name in json.load(sys.stdin):
    status, sys.argv = 0, ["colosseum", command, name]
    with contextlib.redirect_stderr(io.StringIO()) as said:
        try:
            run.main([f"study={name}"]) if command == "run" else cli.main()
        except SystemExit as ended:
            status = ended.code
    print(json.dumps([name, status, said.getvalue()]))
"""


def problem(constraint, domain=(0, 1)):
    variables = [{"name": name, "owner": "ana", "domain": list(domain)} for name in "xy"]
    return json.dumps({"agents": ["ana"], "variables": variables, "constraints": [constraint]})


def choice(to="ana", **rewards):
    return problem({"kind": "choice", "to": to, "variable": "x", "rewards": rewards}, "ab")


def pydcop(values, function, count=2, constraints=1):
    constraint = {"type": "intention", "function": function}
    document = {
        "objective": "min",
        "domains": {"d": {"values": values}},
        "variables": {f"v{n}": {"domain": "d"} for n in range(count)},
        "constraints": {f"c{n}": constraint for n in range(constraints)},
    }
    return json.dumps(document)


def archive(path, *sizes):
    with zipfile.ZipFile(path, "w") as packed:
        for number, size in enumerate(sizes):
            packed.writestr(f"samples/{number}_epoch_1.json", "{}")
            packed.filelist[-1].file_size = size


def sparse(path):
    with path.open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)


ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
JOBS = {"kind": "overlap", "to": "ana", "lengths": {"x": 10**4}, "penalty": 1}
STEPS = {"kind": "precedence", "after": {"x": {"y": 1}}, "penalty": 1}
CROWD = [{"role": "assistant", "name": f"a{n}", "content": "Hello"} for n in range(20_000)]
CASES = {
    "large.json": ("solve", sparse, "limit of 512 MB"),
    "many.json": ("solve", lambda p: p.write_text("[" + "[]," * 26_000_000), "50,000,000 values"),
    "long.yaml": ("solve", lambda p: p.write_text("- 1\n" * 13_000_000), "characters of YAML"),
    "deep.json": ("convert", "[" * 10**5, "limit of 200 levels"),
    "deep.yaml": ("solve", "a: " + "[" * 10**5, "limit of 200 levels"),
    "digits.json": ("solve", "[" + "9" * 10**6 + "]", "over 300 digits"),
    "aliases.yaml": ("solve", ALIASES, "aliases expand past the limit of 2,000,000"),
    "reward.json": ("solve", choice(a=1e10), "less than or equal to 1000000000"),
    "nan.json": ("solve", choice(a=float("nan")), '"NaN" is not a finite number'),
    "nan.yaml": ("solve", choice(a=7).replace("7", ".nan"), '".nan" is not a finite number'),
    "agent.json": ("solve", choice("zed", a=1), '"zed", is not an agent'),
    "value.json": ("solve", choice(z=1), '"z" is not a value of x'),
    "jobs.json": ("solve", problem(JOBS, range(20_000)), "limit of 20,000,000 terms"),
    "steps.json": ("solve", problem(STEPS, range(20_000)), "limit of 20,000,000 terms"),
    "range.yaml": ("solve", pydcop(["0 .. 999999999999"], "v0"), "limit of 100,000 values"),
    "table.yaml": ("solve", pydcop(["0 .. 9999"], "v0 + v1"), "limit of 100,000 for a table"),
    "domains.yaml": ("solve", pydcop(["1 .. 99999"], "1", 2000), "limit of 500,000 values"),
    "shares.yaml": ("solve", pydcop([0], "1", 2000, 2000), "limit of 10,000,000 entries"),
    "power.yaml": ("solve", pydcop([9], "v0 ** v0 ** v0 ** v0"), "512 bits"),
    "member.eval": ("convert", lambda p: archive(p, 2**30), "512 MB for a member"),
    "members.eval": ("convert", lambda p: archive(p, *[2**29] * 17), "8 GB in all"),
    "crowd.json": ("convert", json.dumps(CROWD), "limit of 1,000 agents"),
    "cells.yaml": ("run", json.dumps({"sweep": {k: [1] * 99 for k in "abcdefg"}}), "to 10,000"),
    "seeds.yaml": ("run", "episodes: 1000000\nsweep: {rounds: [1, 2, 3]}", "limit of 2,000,000"),
}


def test_each_is_refused_by_name_within_the_caps(tmp_path):
    for name, (_, content, _) in CASES.items():
        content(tmp_path / name) if callable(content) else (tmp_path / name).write_text(content)
    asked = json.dumps([(command, str(tmp_path / name)) for name, (command, *_) in CASES.items()])
    ran = subprocess.run(
        [sys.executable, "-c", CAPPED], input=asked, capture_output=True, text=True, cwd=ROOT
    )
    assert ran.returncode == 0, ran.stderr
    for line, (*_, words) in zip(ran.stdout.splitlines(), CASES.values(), strict=True):
        name, status, said = json.loads(line)
        assert (status, name in said, words in said) == (2, True, True), said
