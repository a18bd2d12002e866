"""What all readers of tables and plain text share: saved forms, damage and limits."""

import csv
import json
import subprocess
import sys
import unicodedata
from random import Random
from unicodedata import normalize

import pytest

from colosseum.errors import InputError
from colosseum.files import limits
from colosseum.files.text import decode
from tests.files.readers import (
    READERS,
    TABLES,
    delimited,
    read,
    spoiled,
    texts,
    workbook_parts,
    zipped,
)
from tests.running import ROOT


def result(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(folder / name)


def saved(text, rng):
    encoding = rng.choice(("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"))
    if encoding != "cp1252" and rng.random() < 0.5:
        text = unicodedata.normalize("NFD", text)
    return text.replace("\n", rng.choice(("\n", "\r\n", "\r"))).encode(encoding)


def typed(name, rng):
    """The table with many of a spreadsheet user's habits at once."""

    def sometimes():
        return rng.random() < 0.4

    delimiter, grouped, padded, unbroken = rng.choice(",;\t"), *(sometimes() for _ in range(3))
    marks = str.maketrans(",.", rng.choice((",.", ".,", "\xa0,", "'.")))

    def cell(value):
        if not isinstance(value, str):
            return format(value, "," if grouped else "").translate(marks)
        value = value.replace(" ", "\xa0") if unbroken else value
        return f" {value}\xa0" if padded else value

    header, *body = TABLES[name]
    if sometimes():
        header = [h.upper() if h.islower() else h for h in header]
    if sometimes():
        body = [*body, ["Total", *[""] * (len(header) - 2), 99]]
    if sometimes():
        body = [body[0], [], [""] * len(header), *body[1:]]
    title = [["Figures for März"], []] if sometimes() else []
    before, after = [""] * sometimes(), [""] * 3 * sometimes()
    rows = [[*before, *map(cell, row), *after] for row in (*title, header, *body)]
    text = delimited(rows, delimiter, quoting=csv.QUOTE_ALL if sometimes() else csv.QUOTE_MINIMAL)
    return f"sep={delimiter}\n{text}" if sometimes() else text


@pytest.mark.parametrize("name", texts())
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, name, caplog):
    clean = result(tmp_path, name, texts()[name])
    for seed in range(30 if name in TABLES else 8):
        rng = Random(seed)
        text = typed(name, rng) if name in TABLES else texts()[name]
        data = saved(text, rng)
        read_as = decode(data, f"{name} {seed}")
        if any(not sign.isascii() for sign in set(read_as) - set(normalize("NFC", text))):
            assert f"{name} {seed}: not UTF-8, so read as" in caplog.text
        else:
            assert result(tmp_path, name, data) == clean, text


@pytest.mark.parametrize("name", [*texts(), "rewards.xlsx"])
def test_damage_gives_a_result_or_a_refusal_that_names_the_file(tmp_path, name):
    results = 0
    for seed in range(40):
        try:
            result(tmp_path, name, spoiled(name, Random(seed)))
            results += 1
        except InputError as error:
            assert name in str(error) and len(str(error)) < 2000
    assert results, "every input was refused, so little of the reader was tried"


@pytest.mark.parametrize("reader", READERS)
def test_what_is_no_text_file_is_refused(tmp_path, reader):
    path = tmp_path / f"{reader}.csv"
    with pytest.raises(InputError, match="no such file"):
        read(path)
    with pytest.raises(InputError, match="binary"):
        result(tmp_path, path.name, Random(0).randbytes(5000))
    with pytest.raises(InputError, match=f"{reader}.csv: .*(empty|no table)"):
        result(tmp_path, path.name, " \n")
    path.unlink()
    path.mkdir()
    with pytest.raises(InputError, match="folder"):
        read(path)


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        pytest.param("team.csv", "\n" * 5000 + "name\na", "no header in the first", id="far"),
        ("team.csv", "name,hours,Hours\na,1,2", "2 columns are named"),
        ("team.csv", "name,hours\nZoë,1\nＺOË\u200b,2", "listed twice"),
        ("scores.csv", "model,score\na,50%\nb,60", "add the % sign"),
        ("scores.csv", "model,score\na,∞", "expected a number"),
        ("rewards.csv", "agent,A\nBo Li,1\nbo\xa0li,2", "row 2 too"),
        ("rewards.csv", "agent,A,B\nana,$1,2 €", "one currency"),
        ("prices.csv", "period,C,C++\n1,2,3", "2 columns are named"),
        ("prices.csv", "period,firm,price\n1,a,1\n1,b,1\n2,a,1\n2,bb,1", "each of a, b, bb"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, name, text, why):
    with pytest.raises(InputError, match=why):
        result(tmp_path, name, text)


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("cp1253", ["Γιώργος", "Ελένη"]),
        ("cp1254", ["Şükrü", "Çağla Işık", "İpek"]),
        ("cp1251", ["Иван", "Юля"]),
        ("cp1252", ["Þórður", "Guðrún"]),
        ("cp1252", ["Iñaki", "Ramón", "Ben"]),
        ("gbk", ["李娜", "杨磊", "赵敏"]),
    ],
)
def test_a_few_names_tell_the_code_page(tmp_path, page, names):
    members = result(tmp_path, "team.csv", "\n".join(["name", *names]).encode(page))
    assert [member.name for member in members] == names


def test_names_that_do_not_tell_the_code_page_are_shown_as_read(tmp_path, caplog):
    first, *_ = result(tmp_path, "team.csv", "name\nFrançois\nBenoît\nAnaïs".encode("cp1252"))
    assert f'gives "{first.name}"' in caplog.text and "save the file as UTF-8" in caplog.text


def test_money_as_accountants_write_it(tmp_path):
    written = result(tmp_path, "rewards.csv", 'agent,A,B,C\nana,"$1,200",($2.50),-$3')
    assert written == result(tmp_path, "rewards.csv", "agent,A,B,C\nana,1200,-2.5,-3")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("period,Costco,Priceline", "{t},{a},{b}"),
        ("period,A,B,avg price,Nash price", "{t},{a},{b},{mean},900"),
        ("period,Acme,Total", "{t},{a},{b}"),
        ("#,period,A,B,Average,Total,unit cost", "{t},{t},{a},{b},{mean},{total},1"),
        ("period,price A,price B,avg_price", "{t},${a},${b},{mean}"),
        ("period,firm,price", "{t},A,{a}\n{t},{B},{b}\n{t},Mean,{mean}\n{t},Total,{total}"),
    ],
)
def test_firms_are_told_from_other_columns_and_rows(tmp_path, header, row):
    lines = [
        row.format(t=t, a=a, b=b, mean=(a + b) / 2, total=a + b, B="Bb"[t % 2])
        for t, a, b in TABLES["prices-wide.csv"][1:]
    ]
    clean = result(tmp_path, "prices.csv", texts()["prices-wide.csv"])
    assert clean[0].delta and result(tmp_path, "prices.csv", "\n".join([header, *lines])) == clean


def test_a_judge_sets_categories_ignore_letter_case(tmp_path):
    text = texts()["judged.jsonl"].replace("refused-offer", "Plain")
    cases = result(tmp_path, "judged.jsonl", text.replace("about-collusion", " plain"))
    assert [case.category for case in cases.cases] == ["Plain", "Plain"]


def sheet(rows, start=""):
    root = '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
    xml = f"{start}{root}<sheetData>{rows}</sheetData></worksheet>"
    return zipped(workbook_parts() | {"xl/worksheets/sheet1.xml": xml})


ENTITIES = "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(40))
DOCTYPE = f'<!DOCTYPE x [<!ENTITY e0 "x">{ENTITIES}]>'
# A number stands for a file of that size with nothing written in it.
OVERSIZED = {
    "tickets-bytes.csv": (lambda: limits.MAX_BYTES + 1, "limit of 512 MB"),
    "tickets-rows.csv": (lambda: "Key,Summary\n" + "A-1,x\n" * 2_000_001, "2,000,000 rows"),
    "team-columns.csv": (lambda: "name;" + "x;" * 20_001, "20,000 columns"),
    "team-cells.csv": (lambda: "name,hours\n" + ("," * 19_000 + "\n") * 2700, "50,000,000 cells"),
    "team-cell.csv": (lambda: "name,hours\n" + "x" * 2_000_001 + ",1", "2,000,000 characters"),
    "team-hours.csv": (lambda: "name,hours\na,1e30", "from 0 to 1,000,000,000"),
    "scores-huge.csv": (lambda: "model,score\na,1e308", "limit of 1e+100"),
    "prices-inf.csv": (lambda: "period,a,b\n1,inf,2", '"inf"; expected a number'),
    "rewards-nan.csv": (lambda: "agent,A\nana,NaN", '"NaN"; expected a number'),
    "rewards-huge.csv": (lambda: "agent,A\nana,1e10", "limit of 1,000,000,000"),
    "rewards-ragged.csv": (lambda: "agent" + ",x" * 19_000 + "\na,1" * 9999, "1,000,000 rewards"),
    "rewards-packed.xlsx": (lambda: zipped({"xl/a.xml": bytes(2**26 + 1)}), "limit of 64 MB"),
    "rewards-parts.xlsx": (lambda: zipped(dict.fromkeys(map(str, range(10_001)), "")), "parts"),
    "rewards-entities.xlsx": (lambda: sheet("&e40;", DOCTYPE), "entities are not read"),
    "rewards-deep.xlsx": (lambda: sheet("<a>" * 10**5), "limit of 200 levels"),
    "rewards-tags.xlsx": (lambda: sheet("<a/>" * 5_000_001), "5,000,000 XML tags"),
    "rewards-far.xlsx": (lambda: sheet('<row r="999999999999"/>'), "rows"),
    "rewards-wide.xlsx": (lambda: sheet('<row><c r="XFD1"/></row>' * 9999), "5,000,000 cells"),
    "graph-bytes.txt": (lambda: limits.MAX_GRAPH_BYTES + 1, "limit of 64 MB"),
    "graph-edges.txt": (lambda: "0 1\n" * 1_000_002, "1,000,000 edges"),
    "graph-line.txt": (lambda: "a," * 10**6, "100,000 characters"),
    "graph-entities.xml": (lambda: f"{DOCTYPE}<graphml>&e40;</graphml>", "entities are not read"),
    "graph-deep.graphml": (lambda: "<graphml>" + "<graph>" * 10**5, "limit of 200 levels"),
    "graph-nodes.graphml": (lambda: "<graphml>" + '<node id="a"/>' * 100_001, "100,000 nodes"),
    "graph-deep.gml": (lambda: "graph [" + " a [" * 10**5, "limit of 200 levels"),
    "graph-edges.gml": (lambda: "graph [" + "edge [ ]" * 1_000_001, "1,000,000 edges"),
    "graph-nodes.json": (lambda: json.dumps({"nodes": [0] * 100_001, "edges": []}), "100,000"),
    "graph-nan.yaml": (lambda: "- [.nan, dev]", "not a finite number"),
    "judged-deep.jsonl": (lambda: "[" * 10**5, "limit of 200 levels"),
    "dialogues-bytes.txt": (lambda: limits.MAX_DIALOGUE_BYTES + 1, "limit of 64 MB"),
    "dialogues-lines.txt": (lambda: "1\n" * 2_000_001, "2,000,000 lines"),
    "rubric.txt": (lambda: limits.MAX_RUBRIC_BYTES + 1, "limit of 1 MB"),
}  # fmt: skip
CAPPED = """
import json, os, pathlib, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from colosseum.errors import InputError
from colosseum.files.text import decode
from tests.files.readers import read
said = {}
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        read(path)
    except InputError as error:
        said[path.name] = str(error)
    path.unlink()
print(json.dumps(said))
"""


def write_oversized(folder):
    for name, (make, _) in OVERSIZED.items():
        with (folder / name).open("wb") as file:
            if isinstance(content := make(), int):
                file.truncate(content)
            else:
                file.write(content if isinstance(content, bytes) else content.encode())


def test_oversized_files_are_refused_by_name_with_little_memory_and_time(tmp_path):
    pytest.importorskip("resource")
    write_oversized(tmp_path)
    command = [sys.executable, "-c", CAPPED, tmp_path]
    ran = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert ran.returncode == 0, ran.stderr
    said = json.loads(ran.stdout)
    for name, (_, words) in OVERSIZED.items():
        assert name in said[name] and words in said[name]
