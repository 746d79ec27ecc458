"""Find people, street addresses and hospitals in prose, by the words that come with their names."""

import re
from collections.abc import Iterator

from cadx.deid.identifiers import Span
from cadx.deid.telling_numbers import UNITS
from cadx.deid.word_lists import word_list

_GRAMMAR = re.compile(
    r"a|about|after|again|also|an|and|any|are|as|at|be|been|before|but|by|can|could|did|does|for|from|had|has|have|her"
    r"|here|him|his|if|in|into|is|it|its|may|must|near|no|not|of|on|or|our|over|per|re|she|should|since|than|that|the"
    r"|their|then|there|they|this|to|under|very|via|was|we|were|when|which|who|will|with|would"
    rf"|x|us|ct|mr|lt|rt|low|{UNITS}",
    re.IGNORECASE,
)
_CLINICAL_ENDING = re.compile(r".{3,}(?:tions?|ectomy|graphy|graphic|ology|ologist|itis|echoic|plasia|ically)")
_WORD = r"[^\W\d_][^\W\d_]{0,30}+(?:['’-][^\W\d_]{1,30}+){0,3}"
_LONGEST_NAME = 5

# The later kinds are also abbreviations or plain words: MR imaging, 20 ms, the nurse will call.
_TITLE = re.compile(
    r"\b(?:(?P<sure>drs?|dra|prof|mrs|mme|mlle|sra|srta|dott(?:\.ssa)?|frau|herr)"
    r"|(?<!\d )(?:mr|ms|mx|sr|mister|madame?|sir|(?<!\bto )miss|(?<!the )(?<!her )(?<!\ba )(?:doctor|professor|nurse))"
    r"|(?P<role>miss|doctor|professor|nurse|sister|midwife|sonographer|technologist|radiologist|surgeon|pathologist"
    r"|husband|wife|partner|daughter|son|friend|carer|interpreter))"
    r"(?:[.:]\s{0,2}|\s{1,2})(?:med\. )?",
    re.IGNORECASE,
)
_PARTICLES = {"al", "bin", "da", "de", "del", "den", "der", "di", "dos", "du", "el", "la", "le", "ten", "van", "von"}
_NEXT_WORD = re.compile(rf"(?P<word>{_WORD})(?P<gap>(?<![^\W\d]{{2}})\. ?| {{1,2}}|)")
_QUALIFIED = re.compile(rf"\b((?:{_WORD}\.? ){{0,2}}{_WORD}),? (?:M\.?D|RN|RDMS|MBBS|FRCR|PhD)\b")

_STREET = re.compile(
    rf"(?<![\w.,:])(?P<number>\d{{1,5}}[a-z]?(?:[-/]\d{{1,4}})?,? )?"
    rf"(?P<name>(?:(?:{_WORD}|\d{{1,3}}(?:st|nd|rd|th))\.? ){{1,4}}?)"
    r"(?:(?P<sure>street|road|avenue|lane|boulevard|terrace|crescent|highway|parkway|gardens|mews|ave|blvd|hwy|pkwy)"
    r"|(?P<other>drive|court|close|place|square|way|circle|grove|hill|park|row|trail|walk|st|rd|dr|ln|ct|pl|sq))\b",
    re.IGNORECASE,
)
_BEFORE_ADDRESS = re.compile(r"\b(?:at|to|address|lives|home)\W{1,2}$", re.IGNORECASE)
_FOREIGN_STREET = re.compile(
    r"\b[^\W\d]{0,30}?(?:stra(?:ss|ß)e|str\.|weg|platz|gasse|allee|straat|laan|gatan|vej) \d{1,4}[a-z]?\b"
    rf"|\b(?:\d{{1,4}},? )?(?:rue|calle|rua|avenida|piazza|(?-i:Via(?= [A-Z][a-z])))"
    r"(?: (?:de|des|du|del|da|do|la)\b){0,2}"
    rf" {_WORD}(?-i: [A-ZÀ-Þ][^\W\d]{{1,30}}){{0,2}}(?:,? \d{{1,4}}\b)?",
    re.IGNORECASE,
)
_FLAT = r"(?:apt|apartment|flat|suite|unit)\b\.? ?#?\d{1,4}[a-z]?\b"
_FLATS = re.compile(rf"\b(?!unit){_FLAT}(?![.,]\d| ?(?:{UNITS}))", re.IGNORECASE)
_TOWN = re.compile(
    rf"(?:\.?,? {_FLAT})?(?:\.?, (?P<town>{_WORD}(?-i: [A-Z][^\W\d]{{1,30}})?(?-i:,? [A-Z]{{2}}\b)?))?", re.I
)
_INSTITUTION = re.compile(
    r"\b(?:hospital|clinic|infirmary|(?:medical|health|cancer|imaging|breast) cent(?:er|re))\b", re.IGNORECASE
)


def titled_names(prose: str) -> Iterator[Span]:
    """Find names in any letter case, each with its title, and those before a degree."""
    for title in _TITLE.finditer(prose):
        position, end, words = title.end(), title.end(), list[str]()
        while len(words) < _LONGEST_NAME and (step := _NEXT_WORD.match(prose, position)):
            is_initial = len(step["word"]) == 1 and "." in step["gap"]
            if not (is_initial or _continues_name(title, words, step["word"])):
                break
            words.append(step["word"])
            position, end = step.end(), step.end("word")
        if words:
            yield title.start(), end
    for match in _QUALIFIED.finditer(prose):
        if (start := _name_before(prose, match.end(1))) is not None:
            yield start, match.end(1)


def _continues_name(title: re.Match[str], name: list[str], word: str) -> bool:
    if title["role"]:
        is_name = word[0].isupper() and not word.isupper() and not _is_ordinary(word)
        return "." not in title[0] and (is_name or (bool(name) and word in _PARTICLES))
    if word.islower() and any(len(part) > 1 and not part.islower() for part in name):
        # Whoever gave one part of a name a capital gave one to the rest.
        return word in _PARTICLES
    if not _is_ordinary(word):
        return True
    # Dr Long and dr hand are people, but MR Imaging and "dr to review" are not.
    if word.istitle() and not title[0].isupper():
        return not (name and _GRAMMAR.fullmatch(word))
    return not name and bool(title["sure"]) and (word.lower() in ("may", "will") or not _GRAMMAR.fullmatch(word))


def addresses(prose: str) -> Iterator[Span]:
    position = 0
    while street := _STREET.search(prose, position):
        if _is_address(street):
            position = _with_town(prose, street.end())
            yield street.start(), position
        else:
            position = street.start() + 1
    yield from ((street.start(), _with_town(prose, street.end())) for street in _FOREIGN_STREET.finditer(prose))
    yield from (flat.span() for flat in _FLATS.finditer(prose))


def _is_address(street: re.Match[str]) -> bool:
    words, prose = street["name"].replace(".", "").split(), street.string
    if any(_GRAMMAR.fullmatch(word) for word in words):
        return False
    if not street["number"]:
        return bool(street["sure"]) and not any(map(_is_ordinary, words))
    # "18 Elm Close" is a home, and "category 3 warrants close follow-up" is not.
    is_named, is_capitalised = not all(map(_is_ordinary, words)), (street["other"] or "").istitle()
    is_announced = _BEFORE_ADDRESS.search(prose[max(0, street.start() - 12) : street.start()])
    ends_phrase = prose[street.end() : street.end() + 1] in ("", ",", ".", ";", "\n", "\r")
    return bool(street["sure"]) or sum([is_named, is_capitalised, bool(is_announced), ends_phrase]) >= 2


def _with_town(prose: str, end: int) -> int:
    rest = _TOWN.match(prose, end)
    assert rest
    return end if rest["town"] and _is_ordinary(rest["town"].split()[-1]) else rest.end()


def institutions(prose: str) -> Iterator[Span]:
    for kind in _INSTITUTION.finditer(prose):
        if (
            prose[kind.start() - 1 : kind.start()] == " "
            and (start := _name_before(prose, kind.start() - 1)) is not None
        ):
            yield start, kind.end()


def _name_before(prose: str, end: int) -> int | None:
    """Find where the name begins that ends here: a few capitalised words, not all of them ordinary."""
    start, is_named = end + 1, False
    for word in reversed(prose[max(0, end - 120) : end].split(" ")[-_LONGEST_NAME:]):
        # A full stop ends the sentence before, unless it belongs to an initial or to St.
        bare = word.removesuffix(".") if len(word) <= 3 else word
        if not (re.fullmatch(_WORD, bare) and bare[0].isupper()) or (bare == word and _GRAMMAR.fullmatch(word)):
            break
        start, is_named = start - len(word) - 1, is_named or not _is_ordinary(bare)
    return start if is_named else None


def _is_ordinary(word: str) -> bool:
    return all(
        _GRAMMAR.fullmatch(part)
        or part in word_list("clinical_words")
        or (len(part) > 3 and part.upper() in word_list("terms"))
        or _CLINICAL_ENDING.fullmatch(part)
        for part in word.lower().removesuffix("-up").split("-")
    )
