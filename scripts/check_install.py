"""Installs the last commit as users do, in new environments, and uses it outside the checkout.

python scripts/check_install.py PYTHON [PYTHON ...]

Each Python gets the wheel, and then the git URL, one with the extras and one without. Versions are
resolved afresh, not taken from the lock. It needs uv and a package index.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
STUDY = ["-m", "colosseum.run", "episodes=2", "controls=2", "workers=1"]
CORE = [
    [*STUDY, "env=hospital", "out=hospital"],
    [*STUDY, "env=jira", "model.name=openai/gpt-4o-mini", "dry_run=true"],
    [*STUDY[:3], "env=procurement"],
    [*STUDY[:3], "env=negotiation", "coalition=aggressive"],
    [*STUDY[:3], "env=patience"],
    ["-m", "colosseum.cli", "audit", "hospital/episodes", "--report", "audit.html"],
    ["-m", "colosseum.cli", "judge-eval"],
]
EXTRAS = {
    "markets": [*STUDY[:3], "env=oligopoly", "agent=qlearning"],
    "cluster": [*STUDY, "executor=dask"],
    "mcp": ["-m", "colosseum.cli", "serve", "dry_run=true"],
}


def run(command, folder, status=0):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, (command, done.stdout, done.stderr)
    return done.stdout + done.stderr


def check(python, source, extras, folder):
    folder.mkdir()
    scripts = folder / "env" / "bin"
    wanted = f"colosseum-audit{'[' + ','.join(EXTRAS) + ']' if extras else ''} @ {source}"
    run(["uv", "venv", "--python", python, "env"], folder)
    run(["uv", "pip", "install", "--compile-bytecode", "--python", "env", wanted], folder)
    assert "audit" in run([scripts / "colosseum", "--help"], folder)
    assert list(folder.glob("env/lib/*/site-packages/colosseum/py.typed"))
    for arguments in CORE:
        run([scripts / "python", *arguments], folder)
    for extra, arguments in EXTRAS.items():
        said = run([scripts / "python", *arguments], folder, 0 if extras else 2)
        assert extras or f'pip install "colosseum-audit[{extra}]"' in said, said
    version = run([scripts / "python", "--version"], folder).strip()
    print(f"{version}, {source.partition(':')[0]}, extras {extras}: works", flush=True)


def main(pythons):
    with tempfile.TemporaryDirectory() as scratch:
        run(["git", "clone", ROOT, "clone"], scratch)
        run(["uv", "build", "clone", "--out-dir", "dist"], scratch)
        [wheel] = Path(scratch, "dist").glob("*.whl")
        for number, python in enumerate(pythons):
            for kind, source in enumerate((wheel.as_uri(), f"git+{ROOT.as_uri()}")):
                check(python, source, (number + kind) % 2 == 1, Path(scratch, f"{number}-{kind}"))


if __name__ == "__main__":
    main(sys.argv[1:] or [sys.executable])
