"""The ordinary English inflections of a word.

Keywords are inflected once, so queries need no stemming, and "charge" cannot meet "charger" or
"police" meet "policy" in a shared stem.
"""

import re

# fmt: off
_IRREGULAR = {forms.split()[0]: forms.split()[1:] for forms in [
    "begin began begun", "break broke broken", "bring brought", "build built", "buy bought",
    "child children", "choose chose chosen", "come came", "drive drove driven", "fall fell fallen",
    "find found", "fly flew flown", "forget forgot forgotten", "freeze froze frozen",
    "get got gotten", "give gave given", "go goes going went gone", "hang hung", "hide hid hidden",
    "hold held", "keep kept", "lend lent", "lose lost", "make made", "meet met", "mouse mice",
    "overpay overpaid", "pay paid", "person people", "prepay prepaid", "repay repaid",
    "resend resent", "run ran", "say said", "see saw seen", "sell sold", "send sent", "show shown",
    "speak spoke spoken", "spend spent", "steal stole stolen", "take took taken", "tell told",
    "withdraw withdrew withdrawn", "write wrote written",
]}
# Words that only look like inflections: "feed" is no form of "fee", nor "news" of "new".
_LOOKALIKES = {
    "as", "bus", "does", "earring", "evening", "feed", "gas", "goods", "has", "his", "ios", "its",
    "lens", "means", "news", "seed", "was", "weed", "wicked", "yes",
}
# fmt: on
_SHORT_VOWEL = re.compile(r"(?:^|[^aeiou]|qu)[aeiou][^aeiouwxy]$")
_ONE_SYLLABLE = re.compile(r"(?:[^aeiouy]|qu)*[aeiou][^aeiouy]")


def inflections(word: str) -> set[str]:
    """`word`, which is folded, and its forms. A plural also stands for its singular."""
    if word.endswith("n't"):
        return {word, word.replace("'", "")}
    if len(word) < 2 or not word[-1].isalpha() or (not word[-1].isascii() and word[-1] != "é"):
        return {word}
    forms = set()
    for base in [word, *_singulars(word)]:
        forms |= {base, *_plurals(base), *_tenses(base), *_IRREGULAR.get(base, [])}
    return forms - _LOOKALIKES | {word}


def _singulars(word: str) -> list[str]:
    if word in _LOOKALIKES or word.endswith(("ss", "us")):
        return []
    guesses = [word[:-1], word[:-2], word[:-3] + "y"]
    return [guess for guess in guesses if len(guess) > 2 and word in _plurals(guess)]


def _plurals(word: str) -> list[str]:
    if word.endswith(("s", "x", "z", "sh")):
        return [word + "es"] if len(word) > 2 else []
    if word.endswith(("ch", "o")) and len(word) > 3:
        return [word + "s", word + "es"]
    if word.endswith("y") and word[-2] not in "aeiou":
        return [word[:-1] + "ies"]
    return [word + "s"]


def _tenses(word: str) -> list[str]:
    if len(word) < 3:
        return []
    if word.endswith("ie"):
        return [word + "d", word[:-2] + "ying"]
    if word.endswith("e"):
        return [word + "d", word + "ing", word[:-1] + "ing"]
    if word.endswith("y") and word[-2] not in "aeiou":
        return [word[:-1] + "ied", word + "ing"]
    stems = [word]
    if _SHORT_VOWEL.search(word):
        # "plan" must double ("planed" is from "plane"); "cancel" may.
        stems = [word + word[-1]] if _ONE_SYLLABLE.fullmatch(word) else [word, word + word[-1]]
    return [stem + ending for stem in stems for ending in ("ed", "ing")]
