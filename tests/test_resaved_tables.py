"""Every table format, saved again as people do, gives the clean file's records."""

import csv
import gzip
import io
import sys
import zipfile
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from tailspend.ingest import numbers, times
from tailspend.ingest.discover import describe
from tailspend.ingest.formats.json_readers import JSON_READERS
from tailspend.ingest.formats.table_formats import TABLE_FORMATS
from tailspend.ingest.options import MAX_COLUMNS, MAX_ROW_BYTES, MAX_ROWS, MIB, ReadOptions, Refusal
from tailspend.ingest.reading import FileReader
from tailspend.ingest.staging import Staging
from tailspend.ledger.records import to_ms
from tests.logs import PLAIN_HEADER, SONNET, plain_row
from tests.tables import PLAIN, Sheet, october, samples

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

each_format = pytest.mark.parametrize("name", samples())


@pytest.fixture
def read(tmp_path_factory):
    """A file's records and the complaints about it, without the wait for a ledger."""

    def read(content, **options):
        folder = tmp_path_factory.mktemp("read")
        path = folder / "file"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        staging = Staging(folder / "staged")
        found = describe(str(path), str(folder), path.stat())
        readings = FileReader(ReadOptions(**options), staging).read(found, {})
        frames = [pl.read_parquet(staged.path) for staged in staging.close()]
        records = [row for frame in frames for row in frame.drop("file_id", "position").to_dicts()]
        complaints = [one.after.refusal for one in readings if one.after.refusal]
        complaints += [f"{p.line}: {p.reason}" for one in readings for p in one.problems]
        return records, complaints

    return read


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def workbook(sheet, top=0, stray=None):
    """Times and numbers are cells of those types, as Excel makes them."""
    with xlsxwriter.Workbook(out := io.BytesIO(), {"remove_timezone": True}) as book:
        page, dated = book.add_worksheet(), book.add_format({"num_format": "m/d/yy h:mm"})
        page.write(0, 0, "Usage in October")
        page.write_row(top, 0, sheet.names)
        for line, row in enumerate(sheet.rows, start=top + 1):
            for at, cell in enumerate(row):
                style = dated if isinstance(cell, datetime) else None
                page.write(line, at, str(cell) if isinstance(cell, dict) else cell, style)
        if stray:
            page.write(stray, "x")
        book.add_worksheet("Empty")
        book.add_worksheet("Pivot").write_row(2, 0, ["Row Labels", "Sum of cost_usd"])
    return out.getvalue()


def european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def with_rows(sheet, *rows):
    first, second = sheet.rows
    filled = [[*row, *[""] * (len(sheet.names) - len(row))] for row in rows]
    return sheet.of(first, *filled, second, *filled).text()


def totals(sheet):
    sums = [
        sum(c) if isinstance(c[0], int | Decimal) else "" for c in zip(*sheet.rows, strict=True)
    ]
    return ["Total", *sums[1:]]


FORMS = {
    "gzip": lambda s: gzip.compress(s.text().encode()),
    "zstd": lambda s: zstd.compress(s.text().encode()),
    "zip": lambda s: zipped({"export/a.csv": s.text(), "__MACOSX/._a.csv": "\0"}),
    "xlsx": workbook,
    "xlsx with a title": lambda s: workbook(s, top=2),
    "BOM and CRLF": lambda s: s.text(lineterminator="\r\n").encode("utf-8-sig"),
    "CR": lambda s: s.text(lineterminator="\r"),
    "no final newline": lambda s: s.text().rstrip(),
    "UTF-16 with tabs": lambda s: s.text(delimiter="\t").encode("utf-16"),
    "UTF-16BE": lambda s: ("\ufeff" + s.text()).encode("utf-16-be"),
    "all quoted": lambda s: s.text(quoting=csv.QUOTE_ALL),
    "decimal commas": lambda s: s.text(delimiter=";", money=lambda m: str(m).replace(".", ",")),
    "German": lambda s: (
        "sep=;\n" + s.text(delimiter=";", time="%d.%m.%Y %H:%M", count=european, money=european)
    ),
    "French": lambda s: s.text(
        delimiter=";",
        count=lambda n: f"{n:,}".replace(",", "\u202f"),
        money=lambda m: european(m).replace(".", "\xa0") + " $",
    ),
    "thousands": lambda s: s.text(count="{:,}".format, money="${:,}".format),
    "floats": lambda s: s.text(count="{:.1f}".format, money="{:.30f}".format),
    "exponents": lambda s: s.text(money="{:E}".format),
    "accounting": lambda s: s.text(count=lambda n: f" {n or '-'} ", money=" USD {:,} ".format),
    "month first": lambda s: s.text(time="%m/%d/%y %I:%M %p"),
    "day first": lambda s: s.text(time="%d/%m/%Y %H:%M"),
    "month names": lambda s: s.text(time="%A, %B %d, %Y %H:%M:%S"),
    "Japanese dates": lambda s: s.text(time="%Y/%m/%d %H:%M"),
    "title": lambda s: "Usage, October 2026\nExported by: ops\n\n" + s.text(),
    "blank rows": lambda s: with_rows(s, []) + "\n\n",
    "total rows": lambda s: with_rows(s, totals(s), ["2026-10-03 Total", 7]),
    "repeated header": lambda s: with_rows(s, s.names),
    "upper case": lambda s: s.text(name=str.upper),
    "title case": lambda s: s.text(name=lambda name: f" {name.replace('_', ' ').title()} "),
    "trailing separators": lambda s: s.text(lineterminator=",,\n").replace(",,\n", "\n", 1),
    "a column inserted": lambda s: type(s)(
        "Note," + s.header, s.layout, [["see, 12\nand 13", *row] for row in s.rows]
    ).text(),
}


@each_format
@pytest.mark.parametrize("form", FORMS)
def test_a_resaved_table_gives_the_same_records(read, name, form):
    sheet = samples()[name]
    clean, complaints = read(sheet.text())
    assert (len(clean), complaints) == (2, [])
    assert read(FORMS[form](sheet)) == (clean, [])


@each_format
@pytest.mark.parametrize(
    ("encoding", "who"), [("cp1252", "équipe Müller"), ("cp932", "営業部"), ("utf-8", "Zoë Rärä")]
)
def test_names_survive_their_encoding(read, name, encoding, who):
    text = samples(who)[name].text()
    records, complaints = read(text.encode(encoding))
    assert (records, complaints) == read(text.encode("utf-16"))
    assert name == "openai_cost" or who in records[0].values()


@pytest.mark.parametrize("name", sorted(samples().keys() - {"openai_usage", "openai_cost"}))
def test_a_date_that_reads_both_ways_names_the_setting_that_decides(read, name):
    sheet = samples()[name].of(samples()[name].rows[0])
    text = sheet.text(time="%d/%m/%Y %H:%M")
    records, (refusal,) = read(text)
    assert not records
    assert "03/10/2026" in refusal
    assert "date_order" in refusal
    assert read(text, date_order="day-first") == read(sheet.text())
    assert read(text, date_order="month-first") != read(sheet.text())


def test_an_amount_that_reads_both_ways_names_the_setting_that_decides(read):
    text = PLAIN.of([october(3), "s1", SONNET, 1, 0, 0, 1, "1,234", ""]).text()
    assert "decimal_mark" in read(text)[1][0]
    assert read(text, decimal_mark=",")[0][0]["stated_usd"] == Decimal("1.234")
    assert read(text, decimal_mark=".")[0][0]["stated_usd"] == 1234


@each_format
def test_a_spoilt_number_rejects_its_row_by_line_and_column(read, name):
    spoil = {"count": lambda n: "#REF!" if n == 900 else n}
    spoil = spoil if "cost" not in name else {"money": lambda m: m if m > 1 else "#REF!"}
    records, (complaint,) = read("A title\n" + samples()[name].text(**spoil))
    assert len(records) == 1
    assert complaint.startswith('3: "')
    assert "#REF" not in complaint


@each_format
def test_a_header_alone_holds_no_spend(read, name):
    assert read(samples()[name].of().text()) == ([], [])


def test_line_numbers_count_the_breaks_within_cells(read):
    text = PLAIN_HEADER + plain_row(0, '"a\nb\nc"') + "\n" + plain_row(1, counts=(1, 0, 0, "x"))
    assert read(text)[1] == ['6: "output_tokens" is not a whole number of 0 or more']


def test_a_row_with_a_cell_too_many_is_rejected(read):
    records, complaints = read(PLAIN_HEADER + plain_row(0, counts=(1, 500, 0, 0, 5)) + plain_row(1))
    assert (len(records), complaints) == (1, ["2: it has more cells than the header"])


def test_a_days_subtotal_is_not_spend(read):
    subtotals = plain_row(0, "", model="Subtotal") + plain_row(0, "Total", model="")
    assert read(PLAIN_HEADER + plain_row(0) + subtotals) == read(PLAIN_HEADER + plain_row(0))


@pytest.mark.parametrize("at", [1, 8])
def test_a_stray_quote_does_not_swallow_rows_unseen(read, at):
    rows = [[*plain_row(n).strip().split(","), "0.5", "bob"] for n in range(4)]
    rows[1][at] = '"' + rows[1][at]
    text = PLAIN.header + "\n" + "".join(",".join(row) + "\n" for row in rows)
    assert read(text) == ([], ["line 3 opens a quote that takes in the rows below it. Close it."])


def test_exports_with_different_columns_cannot_share_a_file(read):
    swapped = (
        PLAIN_HEADER.replace("input_", "@").replace("output_", "input_").replace("@", "output_")
    )
    _, (refusal,) = read(PLAIN_HEADER + plain_row(0) + swapped + plain_row(1))
    assert refusal.startswith("line 3 starts a table with other columns")


def test_a_row_of_50_mb_loads_and_a_far_longer_one_is_refused(read):
    def noted(size):
        return f"{PLAIN_HEADER.strip()},note\n{plain_row(0).strip()},{'x' * size}\n{plain_row(1)}"

    assert [len(part) for part in read(noted(50_000_000))] == [2, 0]
    assert "limit of 64 MiB" in read(noted(2 * MAX_ROW_BYTES + 1))[1][0]


@pytest.mark.parametrize("pack", [lambda data: zipped({"a": data}), zstd.compress])
def test_a_file_that_unpacks_past_the_limit_is_refused(read, pack):
    bomb = pack(PLAIN_HEADER.encode() + b"\n" * (257 * MIB))
    assert "unpacks to more than the limit" in read(bomb)[1][0]


@pytest.mark.parametrize(("columns", "lines"), [(MAX_COLUMNS, 1), (0, MAX_ROWS + 9), (900, 10**6)])
def test_a_table_too_wide_or_too_long_is_refused(read, columns, lines):
    header = PLAIN_HEADER.strip() + "".join(f",c{n}" for n in range(columns))
    assert "limit of 10,000,000 lines, 1,000 columns" in read(header + "\n" * lines)[1][0]


def test_a_workbook_without_any_usage_is_refused(read):
    records, complaints = read(workbook(Sheet("name,price", "", [["tea", 3]])))
    assert not records
    assert "no format that tailspend reads" in complaints[0]


def test_a_workbook_with_a_stray_cell_far_away_is_refused(read):
    assert (
        "limit of 30,000,000 cells" in read(workbook(samples()["plain"], stray="XFD1048576"))[1][0]
    )


def test_a_formula_that_failed_is_no_blank(read):
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        page = book.add_worksheet()
        for line, text in enumerate([PLAIN_HEADER, plain_row(0), plain_row(9)]):
            page.write_row(line, 1, text.strip().split(","))
        page.write_formula(2, 6, "=A99", None, "#REF!")
    records, complaints = read(out.getvalue())
    assert len(records) == 1
    assert complaints == ['3: "cache_read_tokens" is not a whole number of 0 or more']


@pytest.mark.parametrize("form", ["gzip", "zstd", "zip", "xlsx"])
def test_a_packed_file_cut_short_is_refused_whole(read, form):
    records, (refusal,) = read(FORMS[form](samples()["plain"])[:-12])
    assert not records
    assert "cannot be unpacked" in refusal


@pytest.mark.parametrize(
    "spelling",
    [
        *("2026-10-14T23:30:00+09:00", "2026-10-14 14:30:00+00", "2026-10-14 23:30", "1791988200"),
        *("1791988200000", "20261014T143000Z", "Wed, 14 Oct 2026 14:30:00 GMT", "14-Oct-26 23:30"),
        "15 Oct 2026 12am +09:30",
        *("October 14th, 2026 at 11:30 PM", "2026年10月14日 23:30", "46309.979166666664"),
    ],
)
def test_a_time_is_read_in_any_usual_spelling(spelling):
    cells = pl.Series(["2026-10-14 23:30:00", spelling, None])
    assert times.times(cells, "Asia/Tokyo", None).to_list() == [to_ms(october(14, 14, 30))] * 2 + [
        None
    ]


@pytest.mark.parametrize(
    "spelling",
    ["2026-10-14 14:30 PST", "2026/10/14 午後 2:30", "2026-02-30", "28:18.6", "5", "0026-10-14"],
)
def test_a_time_that_we_might_misread_is_not_read(spelling):
    assert times.times(pl.Series([spelling]), "UTC", None).to_list() == [None]


def test_dates_in_both_orders_are_refused():
    with pytest.raises(Refusal, match="date_order"):
        times.times(pl.Series(["14/10/2026", "10/14/2026", "03/04/2026"]), "UTC", None)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.000", "12"], [1000, 12]),
        (["1.000", "0.000", "12345.000"], [1, 0, 12345]),
        (["1,200.00", "1.200,00", "1.2E+3", "１２００"], [1200] * 4),
        (["1.5", "1,5", "12,34,5", "-1", "1e400", "1.2k"], [None] * 6),
    ],
)
def test_a_count_is_whole_or_is_not_read(cells, expected):
    assert numbers.counts(pl.Series(cells)).to_list() == expected


@given(st.lists(st.integers(0, 10**12), min_size=1), st.sampled_from(",. '"))
def test_counts_are_the_same_under_any_thousands_separator(counts, separator):
    cells = pl.Series([f"{count:,}".replace(",", separator) for count in counts])
    assert numbers.counts(cells).to_list() == counts


@given(st.lists(st.decimals(-(10**7), 10**7, places=2), min_size=1), st.sampled_from(",;"))
def test_amounts_are_the_same_under_either_decimal_mark(amounts, separator):
    for spell in ("{:,}".format, european):
        assert numbers.money(pl.Series(map(spell, amounts)), None, separator).to_list() == amounts


def test_every_format_is_in_the_docs():
    page = (Path(__file__).parents[1] / "docs" / "formats.md").read_text(encoding="utf-8")
    assert [kind.name for kind in (*TABLE_FORMATS, *JSON_READERS) if kind.name not in page] == []
