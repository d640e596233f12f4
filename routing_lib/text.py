"""Text folded so that equal words compare equal, and kept as text in a spreadsheet."""

import unicodedata

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
"""The scripts written without spaces, as the inside of a `regex` character class."""

_APOSTROPHES = str.maketrans("’‘ʼ´`", "'''''")
# Normalising sorts each run of marks in quadratic time, and no language stacks more than 30.
_SURPLUS_MARKS = regex.compile(r"(\p{Grapheme_Extend}{30})\p{Grapheme_Extend}+")
_FORMULA = regex.compile(r"'*\s*[-=+@＝＋－＠]")


def fold(text: str) -> str:
    """Make text indifferent to case, Unicode form and the style of its apostrophes."""
    if text.isascii():
        return text.lower().replace("`", "'")
    if len(text) > 30:
        text = _SURPLUS_MARKS.sub(r"\1", text)
    return unicodedata.normalize("NFKC", text.translate(_APOSTROPHES)).casefold()


def as_cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, unless an apostrophe is first."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    """The text that `as_cell` was given."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
