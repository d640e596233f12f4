"""Text folded so that equal words compare equal."""

import unicodedata

UNSPACED = (
    r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
)
"""The scripts written without spaces, as the inside of a `regex` character class."""

_APOSTROPHES = str.maketrans("’‘ʼ´`", "'''''")


def fold(text: str) -> str:
    """Make text indifferent to case, Unicode form and the style of its apostrophes."""
    if text.isascii():
        return text.lower().replace("`", "'")
    return unicodedata.normalize("NFKC", text.translate(_APOSTROPHES)).casefold()
