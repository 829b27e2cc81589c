"""Text tables as people save them give the clean file's rows, or a message that names the cause."""

import csv
import hashlib
import io
import random
import subprocess
import sys

import click
import numpy as np
import pytest
from click.testing import CliRunner

from truecurve.cli.table_options import split_names, with_table_options
from truecurve.dataset import Column
from truecurve.errors import FileError, TableError, TruecurveError
from truecurve.table import TableOptions, parse_number, read_dataset, read_header, read_table, to_dataset
from truecurve.table.options import MAX_LINES
from truecurve.text import csv_text

ROWS = "0.5,10\n-1.25,20\n3,1500\n"
CLEAN = "u,v\n" + ROWS
VALUES = [[0.5, 10], [-1.25, 20], [3, 1500]]
LONG = 30_000  # rows enough for several blocks


@pytest.fixture
def save(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return save


SAME = {
    "cr": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'u,v\n"0,5",10\n"-1,25",20\n3,1500\n',
    "thousands commas": CLEAN.replace("1500", '"1,500"'),
    "thousands points": "u;v\n0,5;10\n−1,25;20\n3;1.500\n",
    "aligned": "Run of u against v\n    u     v\n   .5    10\n-1.25    20\n    3  1500\n",
    "aligned, with blanks": "at t    u     v\n1 am  0.5    10\n    -1.25    20\n2 am    3  1500\n",
    "aligned, with units": "u (V) v [kg]\n----- ------\n" + ROWS.replace(",", " "),
    "header in a comment": "# made by numpy\n# u v\n" + ROWS.replace(",", " "),
    "titles": "Bench 4\nOperator,Lab\nAmbient,23\n\n" + CLEAN,
    "spelling": " U (V),V_[kg]\n" + ROWS,
    "units": "u,v\n1/min,µV\n" + ROWS,
    "no units": "u,v\n-,-\n" + ROWS,
    "margins": ",,,\n,u,,v\n,0.5,,10\n,,,\n,-1.25,,20\n,3,,1500\n,,,\n",
    "notes beside": 'u,v\n0.5,10,warm\n-1.25,20,,7\n3,1500,"two\nlines"\n',
    "longer table beside": "u,v,,a,b\n0.5,10,,1,2\n-1.25,20,,1,2\n3,1500,,1,2\n,,,1,2\n",
    "notes below": CLEAN + "Measured on bench 4\n\nAmbient,23\n",
    "table below": CLEAN + "\nweight,serial\n1,2\n3,4\n",
    "table above": "a,b\n1,2\n\n" + CLEAN,
    "totals": "n,u,v\n1,0.5,10\n2,-1.25,20\n3,3,1500\nMean,0.75,510\nMax,3,1500\n",
    "logger restart": "u,v\n0.5,10\nu,v\n-1.25,20\n#9,9\n3,1500\n\x1a",
    "restart, doubled line ends": "u,v\n0.5,10\nu,v\n-1.25,20\n3,1500\n".replace("\n", "\r\r\n"),
    "noise at the start": "\0\xff\0gar\0bage\n" + CLEAN,
    "Arduino's time stamps": "".join(f"10:00:01.123 -> {line}\n" for line in CLEAN.splitlines()),
    "Campbell, no units": "TOA5,CR1000\nn,u,v\nRN,,\n,Avg,Smp\n1,0.5,10\n2,-1.25,20\n3,3,1500\n",
    "MATLAB's header": "% u v\n" + ROWS.replace(",", " "),
    "R's row names": '"u"\t"v"\t"by"\n"1"\t0.5\t10\t"A"\n"2"\t-1.25\t20\t"A"\n"3"\t3\t1500\t"B"\n',
    "R's row names, aligned": '"u" "v"\n"1" 0.5 10\n"2" -1.25 20\n"3" 3 1500\n',
    "a column named #": "#  u  v\n1  0.5  10\n2  -1.25  20\n3  3  1500\n",
    "units with digits": "u,v\n4-20 mA,10^-3 V\n" + ROWS,
    "numbered names": "n,u,v\nblank,0.5,10\n#1,-1.25,20\n#2,3,1500\nMean,0.75,510\n",
    "a row struck out": "n,u,v\n1,0.5,10\n#2,7,7\n3,-1.25,20\n4,3,1500\n",
    "a total under an index": ",u,v\n0,0.5,10\n1,-1.25,20\n2,3,1500\nTotal,2.25,1530\n",
    "a total named on the right": "u,v,note\n0.5,10,\n-1.25,20,\n3,1500,\n0.75,510,Mean\n0.2,8,SD\n",
    "a word among numbered rows": "n,u,v\n1,0.5,10\n2,-1.25,20\n3,3,1500\n\nPendiente,0.75,510\n",
    "every row is an average": "mode,u,v\navg,0.5,10\navg,-1.25,20\navg,3,1500\n",
    "numbered names, table below": "n,u,v\n#1,0.5,10\n#2,-1.25,20\n#3,3,1500\n\nh,d,t\n1,0.1,22\n2,0,23\n",
    "numbered names after a plain one": "n,u,v\n0,0.5,10\n#A1,-1.25,20\n#A2,3,1500\n",
    "statistics": "n,u,v\nA,0.5,10\nB,-1.25,20\nC,3,1500\nMin,0,1\nMax,3,4\nAvg.,1,2\nRSD %,1,1\nN,3,3\n",
    "keys below": "n,u,v\nA,0.5,10\nB,-1.25,20\nC,3,1500\n\nAmbient:,23.5\nStd. dev. (g),1,2\n",
    "keys below numbers": CLEAN + "\nSlope,10.1\nDate,2024-05-01\n2024-05-01 checked by hand\nInformation\n",
    "a mean below numbers": CLEAN + "Mean,510\n",
    "standards": "type,u,v\nblank,0.5,10\nSTD,-1.25,20\nSTD,3,1500\n",
    "a run of averages": "mode,u,v\nraw,0.5,10\navg,-1.25,20\navg,3,1500\n",
    "grades": "u,v,grade\n0.5,10,good\n-1.25,20,average\n3,1500,poor\n",
    "units again": "u,v\nV,g\n0.5,10\n\nV,g\n-1.25,20\n3,1500\n",
    "check points below": CLEAN + "\nu check,v check\n" + ROWS,
    "an unlike table below": CLEAN + "\nroom heat,air damp\n21.5,45\n21.7,44\n",
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_untidy_file_gives_the_clean_rows(save, text):
    table = read_table(save(text), ["u", "v"])
    assert table.values.tolist() == VALUES
    assert [column.name for column in table.columns] == ["u", "v"]


REFUSED = {
    CLEAN + "4,1O\n": "Line 5, column 'v': '1O'",
    CLEAN + "ERR,ERR\n": "Line 5, column 'u': 'ERR'",
    CLEAN + "open,short\n": "Line 5, column 'u': 'open'",
    CLEAN + "oops,\n": "Line 5, column 'u': 'oops'",
    CLEAN + "4 5\n": "Line 5, column 'u': '4 5'",
    CLEAN + "\n4x,5\n": "Line 6, column 'u': '4x'.*--lines 1-5",
    CLEAN + "\noops,5\n6,7\n": "Line 6 is not data, yet line 7",
    CLEAN + "\nOperator,Bob\n" + ROWS: "Line 6 is not data.*look like more",
    "n,u,v\nA,OL,OL\nB,1,2\n": "Line 2, column 'u'",
    "n,u,v\n#1,1,2\n#2,ERR,ERR\n#3,3,4\n": "Line 3, column 'u'",
    "n,u,v\nA,1,2\nMean,1,2\nB,3,4\nMean,3,4\n": "Line 3 is not data, yet line 4",
    "u;v;note\n1;950;ok, fine\n2;1.200;\n": "'1.200' is ambiguous",
    CLEAN + "\n#DIV/0!,#REF!\n": "Line 6, column 'u'",
    CLEAN + "1_0,1\n": "'1_0' is not a number",
    CLEAN + "1e999,1\n": "too large",
    "u,v\nERR,ERR\n" + ROWS: "Line 2, column 'u'",
    "n,u,v\na,1,2\n\na,open,short\na,3,4\n": "Line 4, column 'u'",
    "n,u,v\na,open,short\na,3,4\n": "Line 2, column 'u'",
    "u,volts\n": "The nearest are 'volts'",
    CLEAN + "second run\n4,5\n": "Line 5 is not data, yet line 6",
    CLEAN + "\n" + CLEAN: "Line 6 starts a second table.*--lines",
    CLEAN + "v,u\n1,2\n": "Line 5 starts a second table",
    CLEAN + "4,5,6\n": "Line 5 has 3 cells",
    "u,v,note\n1,2,a\n3,4,b\n4,5,6,c\n": "Line 4 has 4 cells",
    "u v w\n1 2 3\n4 5\n": "Line 3 has 2 cells",
    'u,v,note\n1,2,"\n3,4,"\n5,6,\n': "Line 2 opens a quote",
    "u\tv\n1,234\t5\n": "'1,234' is ambiguous.*--decimal",
    "u;v\n950;1\n1.200;2\n": "'1.200' is ambiguous",
    "u;v\n0,5;1\n1.234;2\n": "'1.234' is ambiguous",
    "Sender, tested 4 Jan\nu, volts\n112, 0\n298, 10\n": "no column 'v'. The nearest are 'volts'",
    "u,volts,zzz\n1,2,3\n": "no column 'v'. The nearest are 'volts'",
    "u,v,v\n1,2,3\n": "'v' matches the columns #2 .* and #3",
    CLEAN + "\nZeroed here, then went on\n4,5\n": "Line 6 is not data, yet line 7",
    CLEAN + "\nPaused,cable moved\n" + ROWS: "Line 6 is not data.*look like more.*--lines",
    (CLEAN + "\nSensor restarted\n" + ROWS).replace(",", " "): "Line 6 is not data.*look like more",
    "n,u,v\n1,2,3\n\nDescending,by hand,\n1,4,5\n": "Line 4 is not data, yet line 5",
    CLEAN + "#¡DIV/0!,7\n": "Line 5, column 'u'",
    CLEAN + "#GETTING_DATA,7\n": "Line 5, column 'u'",
    "firmware;u;v\n2.1;1,001;0\n2.1;1,251;1\n": "'1,001' is ambiguous",
    "channels\tu\tv\n1,2\t1.001\t0\n1,2\t1.251\t1\n": "'1.001' is ambiguous",
    "u;v\n50;1\n1.050;2\n": "'1.050' is ambiguous",
    "u\tv\n-950\t1\n1.051\t2\n": "'1.051' is ambiguous",
    "u\tv\tby\n1\t5\t6\tA\n2\t7\t8\tA\n3\t9\t9\tB\n": "one more cell than the header",
    'by,u,v\n",1,2\n",3,4\n': "Line 2 opens a quote",
    'u\tv\tby\n1\t2\t"\n3\t4\t"\n': "Line 2 opens a quote",
    "u,v\n1,5%\n2,6%\n": "table.csv: Line 2.*any unit in the header",
    ROWS: "no header",
    "u,v\n": "no rows",
    "": "empty",
}


@pytest.mark.parametrize(("text", "message"), REFUSED.items())
def test_doubt_gets_a_message(save, text, message):
    with pytest.raises(TableError, match=message):
        read_table(save(text), ["u", "v"])


def test_options_settle_the_doubts(save):
    def values(text, **options):
        return read_table(save(text), ["u", "v"], options=TableOptions(**options)).values.tolist()

    assert values("u\tv\n1,234\t5\n", decimal=",") == [[1.234, 5]]
    assert values("u\tv\n1,234\t5\n", decimal=".") == [[1234, 5]]
    assert values(CLEAN + "\nv,u\n1,2\n", lines=(1, 4)) == VALUES
    assert values("u,v\n" + "1,2\n" * LONG + "v,u\n3,4\n5,6\n", lines=(LONG + 2, LONG + 3)) == [[4, 3]]
    assert len(values("u,v\n" + "1,2\n" * LONG, lines=(1, 20_000))) == 19_999
    assert read_table(save("Юж\n1\n", "cp1251"), ["Юж"], options=TableOptions(encoding="cp1251")).lines == [2]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [(code, "温度") for code in ("utf-8-sig", "utf-16", "utf-16-le", "gbk")] + [("cp1252", "Länge")],
)
def test_encodings(save, encoding, name):
    table = read_table(save(f"{name} (°C),v\r\n" + ROWS, encoding), [name, "v"])
    assert table.columns[0] == Column(name, "°C")
    assert table.values.tolist() == VALUES


@pytest.mark.parametrize(("encoding", "name"), [("cp1251", "Юж"), ("big5", "溫度")])
def test_garbled_names_point_to_the_encoding(save, encoding, name):
    with pytest.raises(TableError, match="--encoding"):
        read_table(save(f"{name},v\n" + ROWS, encoding), [name, "v"])


def test_names_find_their_columns_again(save):
    path = save("T (C),T (F),load,x [mm]\n,,kg,\n1,2,3,4\n")
    columns = read_table(path, ["T (F)", "Load", "4"]).columns
    assert columns == (Column("T (F)", "F"), Column("Load", "kg"), Column("x", "mm"))
    assert read_table(path, [column.name for column in columns]).values.tolist() == [[2, 3, 4]]
    with pytest.raises(TableError, match="asked for twice"):
        read_table(path, ["load", "#3"])


def test_columns_by_number(save):
    table = read_table(save("1,2\n" + ROWS), ["1", "2"])
    assert table.values.tolist() == [[1, 2], *VALUES]
    assert table.columns == (Column("column 1"), Column("column 2"))
    path = save("A title of four\nair 20.0 1 lamp\n5 6 7 8\n")
    assert read_table(path, ["20", "1", "#1"]).values.tolist() == [[6, 7, 5]]


def test_labels_by_number_take_the_headers_name(save):
    data = read_dataset(save("u,state\n1,good\n2,worn\n"), ["#1"], ["#2"], classify=True)
    assert data.inputs + data.outputs == (Column("u"), Column("state"))


def test_no_row_of_numbers_goes_unreported(save):
    table = read_table(save("u;v;t\n1;2;20\n#3;4;20\n#NV;6;20\n7;8;20\n9;1"), ["u", "v"])
    np.testing.assert_array_equal(table.values, [[1, 2], [np.nan, 6], [7, 8], [9, np.nan]])
    assert table.ignored_lines == (3,)


@pytest.mark.parametrize(
    ("ending", "last"), [("Total,5,6,7\n", [1, 2]), (",5,6,mean\n", [1, 2]), ("0,5,6", [5, np.nan])]
)
def test_the_end_of_a_long_table_gets_the_same_care(save, ending, last):
    table = read_table(save(",u,v,t\n" + "0,1,2,20\n" * LONG + ending), ["u", "v"])
    np.testing.assert_array_equal(table.values[-1], last)


@pytest.mark.parametrize(
    "rows",
    [
        "A,-\nB,2\nC,3\nD,4\nE,5",
        "#1,1\n#2,\n#3,3\n#4,4\n#5,5",
        "Unit 1,1\nUnit 2,\nUnit 3,3\nUnit 4,4\nUnit 10,",
        "A,1\nB,2\n\nC,\nD,4\nE,5",
        "Ann,1\nAnn,2\nAnn,3\n\nMax,4\nMax,5",
        "min,1\nmid,2\nmax,3\n\nmin,4\nmax,5",
        "41,1\n41,2\n41,3\n\nA42,4\nA43,5",
    ],
)
def test_labelled_rows_are_all_kept(save, rows):
    table = read_table(save(f"id,u\n{rows}\n"), ["u"])
    assert (len(table.lines), table.ignored_lines) == (5, ())


def test_remarks_and_totals_in_a_column_of_groups(save):
    text = "unit,u\n# run 1\nA,1\nA,2\n# B,9\nB,3\n\nMean,2\n"
    table = read_table(save(text), ["u"], ["unit"])
    assert (table.texts["unit"], table.ignored_lines) == (("A", "A", "B"), (5, 8))


@pytest.mark.parametrize("rows", ["good,1\naverage,2\npoor,3\n" * 3, "good,1\n" * 600 + "average,2\n" * 600])
def test_a_class_may_be_named_as_a_total_is(save, rows):
    assert len(read_table(save("grade,u\n" + rows), ["u"], ["grade"]).lines) == rows.count("\n")


def test_only_the_data_shows_the_decimal_mark(save):
    assert read_table(save("u;v\n1.234;10\n2.345;20\n\nTemp:;23,5\n"), ["u", "v"]).values[0, 0] == 1.234
    with pytest.raises(TableError, match=f"Line {LONG + 2}.*'1.000' is ambiguous"):
        read_table(save("u;v\n" + "1;500\n" * LONG + "2;1.000\n" * LONG), ["u", "v"])


def test_guarded_names_read_back(save):
    names = ["=cmd()", "-dp", "a\nb", "\x1b[31m", 'say "x", y', "*/"]
    out = io.StringIO()
    csv.writer(out).writerows([[*map(csv_text, names), "kind"], [*range(6), csv_text("+5V")]])
    table = read_table(save(out.getvalue()), names, ["kind"])
    assert table.values.tolist() == [list(range(6))]
    assert table.texts == {"kind": ("+5V",)}


def test_missing_rows_are_kept_in_a_table_and_counted_in_a_dataset(save):
    text = "# gain = 2,,\nu,v,unit\n1,2,a\n-200.0,3,a\n,,b\n4,n/a,b\n5,6, b\n7,8,\n\nall done\n"
    path, options = save(text), TableOptions(missing=("-200",))
    table = read_table(path, ["u", "v"], options=options, optional=["unit", "absent"])
    assert np.isnan(table.values).any(axis=1).tolist() == [False, True, True, True, False, False]
    assert table.texts == {"unit": ("a", "a", "b", "b", "b", "")}
    assert table.comments == read_header(path) == ("gain = 2",)
    assert table.ignored_lines == (10,)
    part = to_dataset(table, 1, rows=np.array(table.texts["unit"]) == "b")
    assert (part.x.tolist(), part.y.tolist(), part.skipped_lines) == ([[5]], [[6]], (5, 6))
    data = read_dataset(path, ["u"], ["v"], "unit", options)
    assert (data.lines.tolist(), data.groups.tolist(), data.skipped_lines) == ([3, 7], [0, 1], (4, 5, 6, 8))
    assert data.sha256 == hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), ("\t", "."), (" ", ".")])
@pytest.mark.parametrize("text", [(), ("kind",)])
def test_long_tables_read_back_exactly(save, separator, mark, text):
    random_ = np.random.default_rng(1)
    values = random_.normal(size=(LONG // 3, 2)) * 10.0 ** random_.integers(-9, 9, (LONG // 3, 2))
    values[[700, 5000], 1] = np.nan
    lines, numbers = [separator.join(["kind", "u", "v"])], []
    for index, row in enumerate(values.tolist()):
        lines += {3000: [""], 7000: [separator.join(["#k", "1", "2"])] * (not text)}.get(index, [])
        lines.append(separator.join([f"k{index % 3}", *map(repr, row)]).replace(".", mark))
        numbers.append(len(lines))
    table = read_table(save("\n".join(lines)), ["u", "v"], text)
    np.testing.assert_array_equal(table.values, values)
    assert table.lines.tolist() == numbers
    assert table.texts == {name: tuple(f"k{i % 3}" for i in range(len(values))) for name in text}


@pytest.mark.parametrize("row", ["a,1,inf", "a,1,2,3", "a,1,x", "Total,1,2", '"a,1,2'])
def test_a_bad_row_deep_in_a_long_table_is_named(save, row):
    rows = "a,1,2\n" * LONG
    with pytest.raises(TableError, match=f"Line {LONG + 2}"):
        read_table(save(f"n,u,v\n{rows}{row}\n{rows}"), ["u", "v"])


def test_an_output_can_also_name_the_groups(save):
    data = read_dataset(save("u,v\n" + "1,2\n3,4\n" * LONG), ["u"], ["v"], group="v")
    assert data.groups.tolist() == [0, 1] * LONG


def test_damaged_files_raise_only_our_errors(save):
    random_ = random.Random(2)
    for _ in range(1500):
        text = list(random_.choice(list(SAME.values())))
        for _ in range(random_.randint(1, 6)):
            at = random_.randrange(len(text) + 1)
            text[at : at + random_.randint(0, 4)] = random_.choice(',;"\n\r\t #(.-e1u\0é')
        try:
            table = read_table(save("".join(text)), random_.choice([["u", "v"], ["1", "2"], ["v"]]))
        except TruecurveError:
            continue
        assert len(table.values) == len(table.lines)
        assert not np.isinf(table.values).any()


def test_limits(save, tmp_path):
    with pytest.raises(TableError, match=f"{MAX_LINES:,} lines"):
        read_table(save("u\n" + "1\n" * MAX_LINES), ["u"])
    with pytest.raises(TableError, match="A line is longer"):
        read_table(save("u," * 1_000_000), ["u"])
    with pytest.raises(TableError, match="16,384 columns"):
        read_table(save("u" + ",a" * 20_000 + "\n1\n"), ["u"])
    with pytest.raises(TableError, match="64 inputs"):
        read_dataset(save(CLEAN), ["u"] * 65, ["v"])
    with pytest.raises(FileError, match="Can't read"):
        read_table(tmp_path / "absent.csv", ["u"])


def test_a_clean_csv_imports_nothing_heavy(save):
    code = "import sys, truecurve.table as t; t.read_table(sys.argv[1], ['u']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, save(CLEAN)], text=True).split()
    assert not {"scipy", "python_calamine", "rich", "sklearn"} & set(modules)


def test_typed_numbers():
    texts = [" 2,5 ", "−1e3", "0,125", "1.234", "1 234,5", "1,234.5", "+.5"]
    assert list(map(parse_number, texts)) == [2.5, -1000, 0.125, 1.234, 1234.5, 1234.5, 0.5]
    assert parse_number("1,234", ",") == 1.234
    for text in ["1,234", "", "nan", "inf", "1,2,3", "10²", "5 kg"]:
        with pytest.raises(TableError):
            parse_number(text)


def test_command_line_options():
    seen = []
    command = click.command()(with_table_options(lambda table_options: seen.append(table_options)))
    CliRunner().invoke(command, [])
    CliRunner().invoke(command, ["--missing", "-200", "--missing", "x", "--lines", "3-", "--sheet", "B"])
    assert seen == [TableOptions(), TableOptions(sheet="B", missing=("-200", "x"), lines=(3, MAX_LINES))]
    assert CliRunner().invoke(command, ["--lines", "9-3"]).exit_code == 2
    assert split_names('u, f(a,b), "load, net",#3') == ("u", "f(a,b)", "load, net", "#3")
