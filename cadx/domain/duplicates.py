"""Find records that may be one woman's, and records that may hold two women's studies."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from enum import StrEnum
from itertools import combinations
from typing import NamedTuple

from cadx.domain import names
from cadx.domain.placeholders import loose_id
from cadx.domain.study import Patient

# Of more records than this with something in common, each is compared with the first alone, to bound the work.
_MOST_COMPARED = 20


class Likeness(StrEnum):
    """Why two records may be one woman's, the surest first."""

    ALL = "same ID, name and birth date"
    NAME_AND_BIRTH = "same name and birth date"
    ID_AND_NAME = "same ID and a similar name"
    ID_AND_BIRTH = "same ID and birth date"
    BIRTH = "same birth date and a similar name"
    SWAPPED = "same name, with day and month of birth swapped"
    NAME = "same name, and a birth date is missing"


class Duplicate(NamedTuple):
    first: int
    second: int
    why: Likeness


def likely_duplicates(known: Iterable[tuple[int, Patient]]) -> list[Duplicate]:
    """List the pairs of records that may be one woman's, the surest first.

    `known` has each record with every identity that it has had. Only those that share a key are compared.
    """
    # Those with no birth date come first, since a common name is compared with its first bearer alone.
    people = sorted(known, key=lambda entry: (bool(entry[1].real_birth_date), entry[0]))
    undated = {s.key for _, person in people if not person.real_birth_date for s in names.spellings(person.name)}
    sharing: dict[Hashable, list[int]] = defaultdict(list)
    for place, (_, person) in enumerate(people):
        for key in set(_keys(person, undated)):
            sharing[key].append(place)
    places = {pair for group in sharing.values() if len(group) > 1 for pair in _pairs(group)}
    compared = ((*people[one], *people[other]) for one, other in places)
    return surest(
        Duplicate(min(one, other), max(one, other), why)
        for one, mine, other, theirs in compared
        if one != other and (why := likeness(mine, theirs))
    )


def surest(found: Iterable[Duplicate]) -> list[Duplicate]:
    """Keep each pair once, with its best reason, and put the surest first."""
    ranks, best = list(Likeness), dict[tuple[int, int], Duplicate]()
    for pair in sorted(found, key=lambda pair: (ranks.index(pair.why), pair)):
        best.setdefault((pair.first, pair.second), pair)
    return list(best.values())


def _keys(person: Patient, undated: Collection[str]) -> Iterator[Hashable]:
    if number := loose_id(person.patient_id):
        yield "id", number
    born = person.real_birth_date
    for spelling in names.spellings(person.name):
        name = spelling.key
        if name in undated:
            yield "name", name
        if born:
            yield born.year, born.month + born.day, name
            yield from ((born, word) for word in spelling.family + spelling.given[:1])


def _pairs(group: list[int]) -> Iterator[tuple[int, int]]:
    return combinations(group, 2) if len(group) <= _MOST_COMPARED else ((group[0], other) for other in group[1:])


def likeness(one: Patient, other: Patient) -> Likeness | None:
    mine, theirs = one.real_birth_date, other.real_birth_date
    same_birth = mine is not None and mine == theirs
    pairs = [(a, b) for a in names.spellings(one.name) for b in names.spellings(other.name)]
    same_name = any(a.key == b.key or a.words == b.words for a, b in pairs)
    if one.has_id and loose_id(one.patient_id) == loose_id(other.patient_id):
        if same_birth:
            return Likeness.ALL if same_name else Likeness.ID_AND_BIRTH
        if names.share_a_word(one.name, other.name) or (not pairs and not (mine and theirs)):
            return Likeness.ID_AND_NAME
    if same_birth and same_name:
        return Likeness.NAME_AND_BIRTH
    if same_birth and any(
        names.look_alike(a.family, b.family) and names.look_alike(a.given, b.given) for a, b in pairs
    ):
        return Likeness.BIRTH
    if same_name and mine and theirs:
        return (
            Likeness.SWAPPED if (mine.year, mine.month, mine.day) == (theirs.year, theirs.day, theirs.month) else None
        )
    return Likeness.NAME if same_name else None


def are_surely_one(one: Patient, other: Patient) -> bool:
    """Tell whether two records differ only in that one lacks the ID's issuer, or in the case of the ID."""
    is_dated = one.has_id and one.real_birth_date and other.real_birth_date
    return bool(is_dated) and one.is_same_in_one_study(other) and one.has_name_and_birth_of(other)


def strangers(known_as: Collection[Patient], study_names: Mapping[int, str]) -> list[int]:
    """List the studies of a record that are not surely of the woman whom it, or one of its aliases, names."""

    def fits(person: Patient, name: str) -> bool:
        if person.has_id:
            return person.has_name_and_birth_of(person.named(name))
        return bool(names.spellings(name)) and names.are_equal(person.name, name)

    return [study for study, name in study_names.items() if not any(fits(person, name) for person in known_as)]
