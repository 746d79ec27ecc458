"""Compare people's names as DICOM spells them: Family^Given^Middle, with other scripts after "="."""

import re
import unicodedata
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

# Unicode does not take these apart into a plain letter and an accent.
_STROKED = str.maketrans("łøđıħ", "lodih")
# What a scanner, an anonymiser or an emergency desk writes where it has no name.
_NO_NAME = re.compile(
    r"(un(known|identified|named)|unk|anon(ym\w*)?|noname|no|name|none|null|n|a|nn|na|x+|temp(orary)?|patient|"
    r"emergency|trauma|female|male|first|last|firstname|lastname|unbekannt|inconnue?|desconocid[oa]|removed)?\d*"
)
_LEAST_LIKENESS = 0.75


def folded(text: str) -> str:
    """Strip text of case, accents and punctuation, for searching and comparing."""
    letters = text.casefold()
    if not letters.isascii():
        letters = "".join(c for c in unicodedata.normalize("NFKD", letters) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", letters))


class Spelling(NamedTuple):
    """A name in one script, as folded words. One that is not split into parts has all its words in `family`."""

    family: tuple[str, ...]
    given: tuple[str, ...]

    @property
    def words(self) -> frozenset[str]:
        return frozenset(self.family + self.given)

    @property
    def key(self) -> str:
        """What stays of it when a middle name is left out, or the parts are swapped."""
        return " ".join(sorted(self.family + self.given[:1]))


def spellings(name: str) -> list[Spelling]:
    """Give a name in each of its scripts, without titles. A placeholder has no spelling."""
    found = []
    for script in name.split("="):
        family, given, middle, *_ = f"{script}^^".split("^")
        spelling = Spelling(_words(family), _words(given) + _words(middle))
        if not all(map(_NO_NAME.fullmatch, spelling.words)):
            found.append(spelling)
    return found


# Many people share each part of a name.
@lru_cache(maxsize=2**15)
def _words(part: str) -> tuple[str, ...]:
    return tuple(folded(part).translate(_STROKED).split())


def _any_pair(one: str, other: str, agree: Callable[[Spelling, Spelling], bool]) -> bool:
    return any(agree(mine, theirs) for mine in spellings(one) for theirs in spellings(other))


def are_equal(one: str, other: str) -> bool:
    """Tell whether two names differ only in case, accents, spacing or order."""
    if not (spellings(one) or spellings(other)):
        return len({folded(one), folded(other)} - {""}) < 2
    return _any_pair(one, other, lambda a, b: a.words == b.words or _letters(a) == _letters(b))


def _letters(spelling: Spelling) -> str:
    return "".join(spelling.family + spelling.given)


def fit_one_woman(one: str, other: str) -> bool:
    """Tell whether one woman may have both names. Her surname can change, but twins differ in their given names."""
    return are_equal(one, other) or _any_pair(one, other, _have_one_given_name)


def _have_one_given_name(one: Spelling, other: Spelling) -> bool:
    if not (one.given and other.given):
        unsplit, split = (other, one) if one.given else (one, other)
        return bool(split.given and split.given[0] in unsplit.words) or unsplit.words < split.words - set(split.family)
    # An initial says too little where the surname differs as well.
    if one.given[0] != other.given[0] and one.family != other.family:
        return False
    return all(a == b or a == b[0] or b == a[0] for a, b in zip(one.given, other.given, strict=False))


def share_a_word(one: str, other: str) -> bool:
    return _any_pair(one, other, lambda a, b: bool(a.words & b.words))


def is_part_of(one: str, other: str) -> bool:
    return _any_pair(one, other, lambda a, b: a.words <= b.words)


def look_alike(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Tell whether two parts of names differ by a slip of the pen, a short form or an added word."""
    short, long = sorted(("".join(one), "".join(other)), key=len)
    return short in long or SequenceMatcher(None, short, long).ratio() >= _LEAST_LIKENESS


def as_far_as_carried(one: str, other: str) -> tuple[str, str]:
    """Cut two texts down to what both can have kept, if one has been through Latin-1.

    Such an archive drops the letters that it lacks, or turns them into question marks or into other letters.
    """
    texts = [unicodedata.normalize("NFC", text) for text in (one, other)]
    if all(re.search(r"[^\x00-\xff\ufffd]", text) for text in texts):
        return one, other
    # Such as Müller and Möller: Latin-1 carries both, and neither has more or fewer foreign letters than the other.
    is_carried = not re.search(r"[^\x00-\xff]|\?", "".join(texts))
    if is_carried and len({len(re.findall(r"[^\x00-\x7f]", text)) for text in texts}) == 1:
        return one, other
    first, second = (re.sub(r"[^\x00-\x7f]|\?", "", text) for text in texts)
    return first, second
