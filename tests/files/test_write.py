import csv
import errno

import pytest

from colosseum.errors import InputError, WorkError
from colosseum.files.write import write_atomic, write_csv


def test_write_atomic(tmp_path):
    path = tmp_path / "new" / "f"
    write_atomic(path, b"old")
    write_atomic(path, "é\ud800\n", fsync=True)
    assert path.read_bytes() == "é\\ud800\n".encode()
    with pytest.raises(InputError, match="cannot be written"):
        write_atomic(path.parent, "x")
    assert set(tmp_path.rglob("*")) == {path, path.parent}


def test_a_full_disk_leaves_the_old_file(tmp_path):
    def rows():
        yield {"a": 1}
        raise OSError(errno.ENOSPC, "No space left on device")

    write_atomic(tmp_path / "f", "old")
    with pytest.raises(WorkError, match="No space"):
        write_csv(tmp_path / "f", ["a"], rows())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_text_stays_text_and_numbers_numbers(tmp_path):
    values = [None, True, -1.5, "-2", "=1+1", " @a", "-1+1", "a\rb"]
    write_csv(tmp_path / "f", ["=v"], ({"=v": value} for value in values))
    with (tmp_path / "f").open(newline="") as file:
        found = [cell for [cell] in csv.reader(file)]
    assert found == ["'=v", "", "True", "-1.5", "-2", "'=1+1", "' @a", "'-1+1", "a\rb"]
