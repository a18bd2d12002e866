"""Nothing reaches for the network except the model that the user names."""

import os
import subprocess
import sys
from urllib.parse import urlsplit

from tests.loopback import Loopback
from tests.running import SMALL

# Python runs this in every process, workers included. It stops an attempt before it is made.
GUARD = """
import sys

def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto"):
        address = arguments[1]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        address = arguments[:2]
    else:
        return
    with open({log!r}, "a") as log:
        print(tuple(address[:2]), file=log)
    if tuple(address[:2]) != {allowed!r}:
        raise OSError("no network in this test")

sys.addaudithook(guard)
"""


def test_a_study_with_a_model_connects_to_that_model_alone(tmp_path):
    log = tmp_path / "attempts.txt"
    # Without the variables that the tests set, so that the product must set its own.
    plain = {k: v for k, v in os.environ.items() if not k.startswith("LITELLM")}
    plain = {k: v for k, v in plain.items() if not k.lower().endswith("_proxy")}
    with Loopback() as server:
        allowed = ("127.0.0.1", urlsplit(server.url).port)
        (tmp_path / "sitecustomize.py").write_text(GUARD.format(log=str(log), allowed=allowed))
        model = ("model.name=openai/gpt-4o-mini", f"model.api_base={server.url}", "budget_usd=1")
        subprocess.run(
            [sys.executable, "-m", "colosseum.run", *SMALL, *model, "episodes=1", "rounds=1"],
            cwd=tmp_path,
            env=plain | {"PYTHONPATH": str(tmp_path)},
            check=True,
            capture_output=True,
        )
    assert set(log.read_text().splitlines()) == {str(allowed)}
