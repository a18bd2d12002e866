from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from colosseum.errors import InputError
from colosseum.files import limits
from colosseum.files.text import decode, read_text


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("name", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode(mark, name):
    assert decode(f"{mark}a,e\u0301\r\n名前,😀\rb".encode(name), "f") == "a,é\n名前,😀\nb"


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("cp1252", "Café"),
        ("cp1252", "Søren,Müller,Núñez,François,João,Þórður"),
        ("cp1252", "l’été – 5 €,À faire,“Größe”,m²"),
        ("cp1250", "Łukasz Wałęsa,Michał"),
        ("cp1250", "Jiří Dvořák,Šťastný"),
        ("cp1251", "Иван Петров,Ольга"),
        ("cp932", "山田太郎,テスト"),
        ("gbk", "张伟,王芳,数据库"),
        ("cp949", "김민준,이서연"),
        ("cp950", "陳大文,資料庫"),
        ("mac_roman", "Résumé,Clé,Priorité"),
    ],
)
def test_code_pages(page, names):
    text = f"name,hours\n{names},3\n"
    assert decode(text.encode(page), "f") == text


@pytest.mark.parametrize(
    ("page", "first", "second"),
    [
        ("cp1257", "Jānis Bērziņš", "Šarūnas Žukauskas"),
        ("cp850", "Jürgen Müller", "François Léger"),
        ("iso8859_2", "Łukasz Wąsik", "Śliwa"),
        ("cp866", "Иван Петров", "Ольга Смирнова"),
    ],
)
def test_a_guessed_code_page_is_named_with_the_cure(page, first, second, caplog):
    text = f"name,skills,hours\n{first},backend,32\n{second},backend,32\n"
    assert decode(text.encode(page), f"team-{page}.csv") == text
    [message] = caplog.messages
    assert "read as " in message and first.split()[0] in message and "as UTF-8" in message


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"PK\x03\x04..xl/workbook.xml", r"\.xlsx"),
        (bytes(range(256)), "binary"),
        (b"x" * 999, "limit"),
    ],
)
def test_files_that_are_refused(tmp_path, monkeypatch, data, message):
    monkeypatch.setattr(limits, "MAX_BYTES", 500)
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / "f")


def test_paths_that_are_no_file(tmp_path):
    with pytest.raises(InputError, match="folder"):
        read_text(tmp_path)
    with pytest.raises(InputError, match="no such file"):
        read_text(tmp_path / "f")


@given(st.binary())
def test_any_bytes_give_clean_text_or_an_input_error(data):
    with suppress(InputError):
        assert not {0, 13} & set(decode(data, "f").encode())
