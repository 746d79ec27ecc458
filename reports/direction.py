"""Keep right-to-left text, such as Arabic and Hebrew, in its order beside Latin letters and digits."""

import re
import unicodedata
from collections.abc import Iterable

# Unicode's isolates: what lies between an opener and the closer is ordered by itself, and moves nothing around it.
_LEFT_TO_RIGHT, _RIGHT_TO_LEFT, _CLOSE = "\u2066", "\u2067", "\u2069"
_ISOLATED = re.compile(f"[{_LEFT_TO_RIGHT}{_RIGHT_TO_LEFT}].*?{_CLOSE}")
_REORDERING = {"R", "AL", "AN", "RLE", "RLO", "RLI", "LRE", "LRO", "LRI", "FSI"}


def is_right_to_left(paragraph: str) -> bool:
    """Tell a paragraph's direction by most of its words, since an Arabic one may well begin with "BI-RADS".

    Its first word decides a tie, and isolated words do not count.
    """
    words = [direction for word in _ISOLATED.sub(" ", paragraph).split() if (direction := _direction(word))]
    return bool(words) and (sum(words) or words[0]) < 0


def isolated(words: str) -> str:
    """Make a name or a phrase safe to set among other words."""
    if not any(unicodedata.bidirectional(character) in _REORDERING for character in words):
        return words
    return "\n".join(
        f"{_RIGHT_TO_LEFT if is_right_to_left(line) else _LEFT_TO_RIGHT}{line}{_CLOSE}" for line in words.splitlines()
    )


def with_isolated(text: str, typed: Iterable[str]) -> str:
    """Isolate what people typed wherever the text quotes it. A line that is all theirs keeps its own direction."""
    phrases = {line.strip() for words in typed for line in words.splitlines()}
    mixing = sorted((phrase for phrase in phrases if isolated(phrase) != phrase), key=len, reverse=True)
    if not mixing:
        return text
    quoted = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, mixing))})(?!\w)")
    return "\n".join(
        line if line.strip() in phrases else quoted.sub(lambda found: isolated(found[0]), line)
        for line in text.splitlines()
    )


def _direction(word: str) -> int:
    """Give 1 for a word that runs to the right, -1 for one that runs to the left, and 0 for a number or a sign."""
    signs = ({"L": 1, "R": -1, "AL": -1}.get(unicodedata.bidirectional(character), 0) for character in word)
    return next(filter(None, signs), 0)
