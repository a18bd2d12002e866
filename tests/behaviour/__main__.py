"""Writes the snapshots again: all of them, or those that are named."""

import sys

import tests.conftest  # noqa: F401  (keeps litellm offline)
from tests.behaviour.cases import CASES
from tests.behaviour.snapshots import path_of, take

if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        path_of(name).write_text(take(name), "utf-8", newline="\n")
        print(f"Wrote {path_of(name)}")
