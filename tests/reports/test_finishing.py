import pytest

import colosseum
from colosseum.errors import WorkError
from tests.loopback import Error, Loopback


@pytest.mark.usefixtures("no_plots")
def test_run_study_fails_when_nothing_was_judged_and_keeps_its_files(tmp_path):
    with Loopback(lambda _: Error(500)) as server:
        judge = {"name": "llm", "model": {"name": "mock", "api_base": server.url, "retries": 0}}
        with pytest.raises(WorkError, match="0 of 1 judged"):
            colosseum.run_study(judge=judge, episodes=1, controls=0, out=str(tmp_path))
    assert len(colosseum.load_study(tmp_path)) == 1
    assert (tmp_path / "report.html").is_file()
