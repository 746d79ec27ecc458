"""Turn a line of text, as it was read from pixels, into the vocabulary's meanings and numbers."""

import re
import unicodedata
from functools import lru_cache

from cadx.domain.label_words import SPELLINGS

# In a line's text: a character that could not be read, and the place where the image's edge cuts the line.
ILLEGIBLE, CUT = "?", "~"
UNKNOWN = "unknown"

_MEANINGS = {word: meaning for meaning, lines in SPELLINGS.items() for line in lines for word in line.split()}
_WORDS = {word: meaning for word, meaning in _MEANINGS.items() if "-" not in word}
_GLUED = {word.replace("-", ""): meaning for word, meaning in _MEANINGS.items()}
_LONGEST_PHRASE = max(word.count("-") for word in _MEANINGS) + 1
_LONGEST_RUN = 40
_SIDES = ("right", "left")
# Other short words occur inside too many names: LAX is a long axis, and ARRT a credential.
_SHORT_PARTS = {"RT", "LT", "CM", "MM", "FN", "OC"}
_QUADRANTS = ("upper_outer", "upper_inner", "lower_outer", "lower_inner")
_REPAIRS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\d)\s*0(?=\s*['’`´]?\s*CLOCK)|(?<=\d)\s+0(?=['’`´]C)", " O"),
        (r"(?<=\b[UL])0(?=Q)|(?<=\b[RL][UL])0(?=Q)|(?<=[LR]T[UL])0(?=Q)|(?<=\bL)0(?=NG)", "O"),
        (r"(?<=[UL])[1|](?=Q)|(?<=R)[1L|](?=GHT)", "I"),
        (r"(?<=\b[UL][OI])[O0]\b", "Q"),
        (r"(?<=\d) ?[:;] ?(?=[\dO]{2})", ":"),
        (r"(?<![A-Z])[I|](?=[012O]?:[\dO]{2})|(?<=1)[IL|](?=:[\dO]{2})", "1"),
        (r"(?<=1)O(?=:)", "0"),
        (r"(?<=\d:)O(?=[\dO])", "0"),
        (r"(?<=:\d)O", "0"),
        # A space was lost after the minutes.
        (r"(?<=\d:[03]0)(?=\d)", " "),
        (r"(?<=\d),(?=\d)", "."),
        (r"(?<=\d) ?[EO]M(?= ?FN|\b)|(?<=\d) ?A[MN](?= ?FN)", " CM"),
        (r"(?<=\d) ?[-–/] ?(?=\d)", "-"),
        (r"(?<=\d)[:°'’](?![\dA-Z])|(?<=\d) ?O['’](?! ?C)", " OC"),
        (r"(?<=\d)H([03]0|15|45)\b", r":\1 H"),
        # R1 and R2 are settings, and L 1 and L 2 name calipers.
        (r"^([RL] (?:[3-9]|1[012]))$", r"\1 OC"),
        (r"#\s*\d+", " LESION "),
        # A number that may have lost a digit, or been read as two.
        (r"(?<![\d.:])1 [012]$", " ? "),
        (r"~(?!(?:1[012]|[3-9]):)\d[\d.:]*|\?\d[\d.:]*|(?<![\d.:])(?:\d+\.?\?[\d.:]*|1~|\d+\.~)", " ? "),
    )
]
_PIECE = re.compile(r"\d+(?:[.:-]\d+)*|[?~]*[^\W\d_](?:[^\W\d_]|[?~])*|[+?]")


def plain(text: str) -> str:
    """Put text in capitals without accents."""
    return "".join(sign for sign in unicodedata.normalize("NFKD", text).upper() if not unicodedata.combining(sign))


def without_tops(text: str) -> str:
    """Doubt what a line may seem to say when its top is cut off: rt then looks like lt, and 7 like 1."""
    return re.sub(r"\b[Il1|](?=t)|(?<![\d.])1(?!\d)", ILLEGIBLE, text)


def without_feet(text: str) -> str:
    """Restore the sides of a line whose foot is cut off: L then looks like I, E like F, and R like P."""
    text = re.sub(
        r"\b[IL] ?(?=[Tt](?![A-Za-z]))|\b[IL] ?[EF](?=FT)", lambda cut: "LE" if cut[0][-1] in "EF" else "L", text
    )
    return re.sub(r"\b[PD](?=I[GC]HT)|^P(?=T ?(?:\d|[UL][OI]|B[RP]|AX))", "R", text).replace("·", ":")


def tokens(text: str) -> list[str]:
    """List a line's meanings, numbers, plus signs and `ILLEGIBLE` signs. Any other word becomes `UNKNOWN`."""
    # In most type a small L is a capital I.
    text = plain(re.sub(r"(?<![\w?])[I1|](?=(?:e?f)?t(?: ?\d| \w|[UL][OI]Q))", "l", text))
    for pattern, replacement in _REPAIRS:
        text = pattern.sub(replacement, text)
    pieces, found = _PIECE.findall(text), []
    while pieces:
        phrases = ("-".join(pieces[:count]).replace(CUT, "") for count in range(_LONGEST_PHRASE, 1, -1))
        if phrase := next((phrase for phrase in phrases if "-" in phrase and phrase in _MEANINGS), None):
            found.append(_MEANINGS[phrase])
            del pieces[: phrase.count("-") + 1]
        else:
            piece = pieces.pop(0)
            found += [piece] if piece[0] in "+0123456789" or piece == ILLEGIBLE else _meanings(piece)
    return found


def _meanings(run: str) -> tuple[str, ...]:
    bare = run.strip(CUT + ILLEGIBLE)
    if len(bare) > _LONGEST_RUN or (len(bare) < 2 and (ILLEGIBLE in run or run.endswith(CUT))):
        return (UNKNOWN,)
    if bare in _GLUED:
        return (_GLUED[bare],)
    if bare[0] in "RL" and _WORDS.get(bare[1:]) in _QUADRANTS + ("breast", "axilla") * (len(bare) > 5):
        return _WORDS[bare[0]], _WORDS[bare[1:]]
    return _split(bare) or _completed(run) or _misspelt(bare) or (UNKNOWN,)


def _split(run: str) -> tuple[str, ...]:
    """Split words that were typed or read without spaces, such as CMFN."""
    for length in range(len(run), 1, -1):
        first, rest = run[:length], run[length:]
        if first in _GLUED and (length > 2 or first in _SHORT_PARTS) and not _GLUED[first].startswith("maybe"):
            others = _split(rest)
            if others or not rest:
                return _GLUED[first], *others
    return ()


def _completed(run: str) -> tuple[str, ...]:
    """Complete a word that the edge cut or that has an illegible letter, if three letters point to one meaning."""
    if not 3 <= len(run.replace(CUT, "").replace(ILLEGIBLE, "")) < len(run):
        return ()
    pattern = re.compile(re.sub(r"\?*~\?*", ".*", run).replace(ILLEGIBLE, "."))
    meanings = {meaning for word, meaning in _GLUED.items() if pattern.fullmatch(word)}
    return tuple(meanings) if len(meanings) == 1 else ()


def _misspelt(run: str) -> tuple[str, ...]:
    """Forgive one wrong letter in a long word, but never in a side's: WRIGHT and LIGHT are not RIGHT."""
    meanings = {
        meaning
        for word, meaning in _WORDS.items()
        if len(word) > 5 and meaning not in _SIDES and _shortened(word) & _shortened(run)
    }
    return tuple(meanings) if len(meanings) == 1 else ()


@lru_cache(maxsize=1024)
def _shortened(word: str) -> frozenset[str]:
    return frozenset(word[:index] + word[index + 1 :] for index in range(len(word) + 1))
