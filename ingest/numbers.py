"""Counts and money as spreadsheets write them. A cell that cannot be read becomes null."""

import polars as pl

from tailspend.ingest.options import Refusal
from tailspend.ledger.records import MAX_COUNT, MAX_USD

MONEY = pl.Decimal(28, 12)
SPACES = r"[\s'’]"
CURRENCY = r"(?i)US\$|USD|[\p{Sc}--¢]"
GROUPED = r"^[1-9]\d{0,2}(?:(?:,\d{2,3})*,\d{3}(?:\.0+)?|(?:\.\d{3})+(?:,0+)?)$"
# Three digits after the only mark could as well be thousands; anything else is a fraction.
EITHER_WAY = r"^-?[1-9]\d{0,2}[.,]\d{3}$"


def counts(cells: pl.Series) -> pl.Series:
    """Whole numbers, perhaps with thousands separators or a fraction of zero."""
    numbers = cells.str.strip_suffix(".0").cast(pl.Int64, strict=False)
    if len(others := (numbers.is_null() & cells.is_not_null()).arg_true()):
        spellings = cells[others].unique()
        numbers.scatter(others, cells[others].replace_strict(spellings, _spelt_counts(spellings)))
    return numbers.set(~numbers.is_between(0, MAX_COUNT).fill_null(True), None)


def _spelt_counts(cells: pl.Series) -> pl.Series:
    text = cells.str.normalize("NFKC").str.replace_all(SPACES, "").replace("-", "0")
    # Beside 12345.000, the cell 1.000 is one; otherwise it is a thousand.
    is_padded = text.str.contains(r"^(?:\d{4,}|0)[.,]000$").any()
    fraction = r"[.,]0+$" if is_padded else r"[.,](?:0{1,2}|0{4,})$"
    ungrouped = text.str.replace(fraction, "").str.replace_all("[.,]", "")
    plain = ungrouped.zip_with(text.str.contains(GROUPED), text.str.replace(",", ".", literal=True))
    numbers = plain.cast(pl.Float64, strict=False)
    return numbers.set(numbers != numbers.floor(), None).cast(pl.Int64, strict=False)


def money(cells: pl.Series, mark: str | None, separator: str) -> pl.Series:
    """Amounts, perhaps with a currency sign. `mark` is the decimal mark, if the user set it."""
    text = cells
    if cells.str.contains(r"[^\d.eE-]").any():
        text = text.str.normalize("NFKC").str.replace_all(f"{SPACES}|{CURRENCY}", "")
        text = text.str.replace(r"^\((.*)\)$", "-$1").str.replace("−", "-")
    text = text.replace("-", "0")  # the accounting format's zero
    # A column that shows its own decimal mark outranks the setting, which is for all files.
    mark = _shown_mark(text) or mark or _likely_mark(text, separator)
    group = "," if mark == "." else r"\."
    is_grouped = text.str.contains(rf"^-?[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}(?:\D|$)")
    text = text.str.replace_all(group, "").zip_with(is_grouped.fill_null(False), text)
    amounts = text.str.replace(",", ".", literal=True).cast(MONEY, strict=False)
    return amounts.set((amounts.abs() > MAX_USD).fill_null(False), None)


def _shown_mark(text: pl.Series) -> str | None:
    telling = text.filter(~text.str.contains(EITHER_WAY))
    dots = telling.str.contains(r"^[^.]*\.\d+(?:[eE].*)?$").sum()
    commas = telling.str.contains(r"^[^,]*,\d+(?:[eE].*)?$").sum()
    return None if not dots and not commas else "." if dots >= commas else ","


def _likely_mark(text: pl.Series, separator: str) -> str:
    """Spreadsheets that write decimal commas separate their cells with semicolons."""
    usual, other = (",", ".") if separator == ";" else (".", ",")
    if len(unclear := text.filter(text.str.contains(EITHER_WAY) & text.str.contains(f"[{other}]"))):
        raise Refusal(
            f'the amount {unclear[0]} in "{text.name}" could have a decimal mark or a thousands '
            'separator. Set decimal_mark = "." or "," in the settings.'
        )
    return usual
