"""What a clinic did and saw: volume, categories, age, turnaround, and its lesions."""

import json
import statistics
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import cache
from itertools import repeat
from operator import attrgetter
from typing import Literal

from cadx.domain.categories import NEGATIVE_OR_BENIGN, SUSPICIOUS, Category
from cadx.domain.clinic.figures import Cell, Figure, Table, count, tally
from cadx.domain.clinic.outcomes import Exam, LesionRow, grouped
from cadx.domain.clinic.readers import Readers
from cadx.domain.lesion import AREAS, BOUNDARIES
from cadx.domain.lexicon import EDITION, LEXICONS, NODE_CASES, Descriptor, Kind

_NOT_STATED, _NOT_ASSESSED = "not stated", "not assessed"
_INDICATIONS = {"Screening": ("screening",), "Diagnostic": ("diagnostic",), "Not stated": (None,)}
_SIDES = {"Right": ("right",), "Left": ("left",), "Not stated": (None,)}
_VERDICTS = {
    "Category 1-2": tuple(sorted(NEGATIVE_OR_BENIGN)),
    "Category 3": (Category.PROBABLY_BENIGN,),
    "Category 4-5": tuple(sorted(SUSPICIOUS)),
    "Category 0 or 6": (Category.INCOMPLETE, Category.PROVEN),
}
_AGES = (30, 40, 50, 60, 70, 80), ("under 30", "30-39", "40-49", "50-59", "60-69", "70-79", "80 and over")
_SIZES = (5, 10, 20, 50), ("up to 5 mm", "over 5 to 10 mm", "over 10 to 20 mm", "over 20 to 50 mm", "over 50 mm")
_HOURS = (1, 4, 24, 72, 168), ("within 1 hour", "1-4 hours", "4-24 hours", "1-3 days", "3-7 days", "over 7 days")
_MOST_MONTHS = 36
_Split = Mapping[str, tuple[str | None, ...]]
_Tally = dict[tuple[str | None, str | None], list[int]]


def exam_tables(exams: list[Exam], readers: Readers) -> Iterator[Table]:
    studies, indications = list(map(attrgetter("study"), exams)), list(map(attrgetter("indication"), exams))

    def table(key: str, title: str, groups: _Tally, order: Sequence[str], note: str = "") -> Table:
        rows = _rows(groups, order, _INDICATIONS, _NOT_STATED)
        chart: Literal["bars", "columns"] = "bars" if key == "turnaround" else "columns"
        columns = ["Total", *_INDICATIONS]
        return Table(key, "Exams", title, ["Period" if key == "volume" else title, *columns], rows, chart, note)

    def by(labels: Iterable[str | None]) -> _Tally:
        return tally(zip(labels, indications, strict=True), studies)

    days, ages = list(map(attrgetter("date"), exams)), list(map(attrgetter("age"), exams))
    period, order = _periods(set(days))
    yield table("volume", "Volume", by(map(period.get, days)), order, "Reported exams, as last amended.")
    reported = tally(map(attrgetter("edition", "category", "indication", "terms"), exams), studies)
    categories: _Tally = defaultdict(list)
    for (_, category, indication, _), found in reported.items():
        categories[category, indication] += found
    yield table("categories", "Category", categories, [str(name) for name in Category])
    decades = {age: _AGES[1][bisect_right(_AGES[0], age)] for age in set(ages) - {None}}
    yield table("age", "Age", by(map(decades.get, ages)), _AGES[1], "On the day of the exam.")
    waits = _bands(map(attrgetter("turnaround_hours"), exams), *_HOURS)
    yield table("turnaround", "Turnaround", by(waits), _HOURS[1], "From the exam to its first signature.")
    yield _readers(exams, readers)
    if len(editions := {edition for edition, *_ in reported}) > 1:
        titles = {name: lexicon.title for name, lexicon in LEXICONS.items() if name in editions}
        yield table("edition", "BI-RADS edition", by(titles[exam.edition] for exam in exams), list(titles.values()))
    yield from _study_descriptors(reported)


def _study_descriptors(reported: dict[tuple[str, str, str | None, str], list[int]]) -> Iterator[Table]:
    """A descriptor's table counts only the exams that it describes, in the edition of their own report."""
    described: dict[str, _Tally] = defaultdict(lambda: defaultdict(list))
    labels = {"composition": "Composition"}
    orders: dict[str, list[str]] = defaultdict(list)
    for (edition, category, indication, content), found in sorted(reported.items(), key=lambda entry: entry[0][0]):
        lexicon, terms = LEXICONS[edition], json.loads(content)
        composition = Descriptor("composition", "Composition", lexicon.compositions)
        for descriptor in [composition, *lexicon.of_study(Category(category))]:
            labels[descriptor.name] = descriptor.label
            orders[descriptor.name] += descriptor.values
            for value in terms.get(descriptor.name, (None,)):
                described[descriptor.name][value, indication] += found
    for name, label in sorted(labels.items()):
        rows = _rows(described[name], list(dict.fromkeys(orders[name])), _INDICATIONS, _NOT_ASSESSED)
        yield Table(name, "Exams", label, [label, "Total", *_INDICATIONS], rows)


def lesion_tables(lesions: list[LesionRow], exams: list[Exam]) -> Iterator[Table]:
    """A descriptor's table counts only the lesions that it describes, in the edition of their own report."""
    studies, categories = [lesion.study for lesion in lesions], [lesion.category for lesion in lesions]
    note = "A lesion counts once for each exam that reports it."

    def table(key: str, title: str, groups: _Tally, order: Sequence[str], split: _Split = _VERDICTS) -> Table:
        rows = _rows(groups, order, split, _NOT_ASSESSED)
        return Table(key, "Lesions", title, [title, "Total", *split], rows, note=note)

    sizes = _bands(map(attrgetter("diameter_mm"), lesions), *_SIZES)
    yield table("size", "Largest diameter", tally(zip(sizes, categories, strict=True), studies), _SIZES[1])
    names: dict[str | None, str] = {name: f"{name} (between quadrants)" for name in BOUNDARIES}
    stored = tally(map(attrgetter("place", "side"), lesions), studies)
    places = {(names.get(place, place), side): found for (place, side), found in stored.items()}
    yield table("place", "Place", places, [*AREAS, *names.values()], _SIDES)

    used = set(map(attrgetter("edition"), exams)) or {EDITION}
    lexicons = {name: lexicon for name, lexicon in LEXICONS.items() if name in used}
    others = {exam.study: exam.edition for exam in exams if exam.edition != EDITION} if used != {EDITION} else {}
    editions = map(others.get, studies, repeat(EDITION))
    by_terms = tally(zip(editions, map(attrgetter("kind", "terms", "category"), lesions), strict=True), studies)
    parsed = cache(json.loads)
    asked = {(name, kind.value): lexicon.of(kind) for name, lexicon in lexicons.items() for kind in Kind}
    kinds: _Tally = defaultdict(list)
    described: dict[str, _Tally] = defaultdict(lambda: defaultdict(list))
    for (edition, (stored_kind, content, category)), found in by_terms.items():
        terms = parsed(content)
        # A node that was entered as a special case has the descriptors of a mass.
        is_node_case = any(case in NODE_CASES for case in terms.get("special", ()))
        kinds[Kind.NODE if is_node_case else stored_kind, category] += found
        for descriptor in asked[edition, Kind.MASS if is_node_case else stored_kind]:
            for value in terms.get(descriptor.name, (None,)):
                described[descriptor.name][value, category] += found
    yield table("kind", "Kind", kinds, [kind.value for kind in Kind if any(kind in x.kinds for x in lexicons.values())])
    descriptors: list[Descriptor] = [one for lexicon in lexicons.values() for one in lexicon.descriptors.values()]
    for name, alike in grouped(descriptors, attrgetter("name")).items():
        values = dict.fromkeys(value for descriptor in alike for value in descriptor.values)
        yield table(name, alike[0].label, described[name], list(values))


def _rows(groups: _Tally, order: Sequence[str], split: _Split, lacking: str) -> list[tuple[str, list[Figure]]]:
    """A row for each label in the order, then for any other that occurs, then for none."""
    present = {label for label, _ in groups}
    labels = [*order, *sorted(filter(None, present - set(order))), *present & {None}]
    rows = []
    for label in labels:
        figures = [count(groups.get((label, value), ()) for value in values) for values in split.values()]
        rows.append((label or lacking, [count(group for figure in figures for group in figure.cases), *figures]))
    return rows


def _bands(values: Iterable[float | None], tops: Sequence[int], names: Sequence[str]) -> list[str | None]:
    return [None if value is None else names[bisect_left(tops, value)] for value in values]


def _periods(days: set[date]) -> tuple[dict[date, str], list[str]]:
    """Months, the empty ones too, or years when there are too many."""
    months = [day.year * 12 + day.month - 1 for day in days]
    span = range(min(months), max(months) + 1) if days else range(0)
    if len(span) > _MOST_MONTHS:
        return {day: day.isoformat()[:4] for day in days}, []
    return {day: day.isoformat()[:7] for day in days}, [f"{month // 12:04}-{month % 12 + 1:02}" for month in span]


def _readers(exams: list[Exam], readers: Readers) -> Table:
    rows: list[tuple[str, list[Cell]]] = []
    signed: dict[str, list[tuple[int, float | None]]] = defaultdict(list)
    for exam in exams:
        signed[readers.label(exam.login, exam.reader)].append((exam.study, exam.turnaround_hours))
    for reader, theirs in sorted(signed.items()):
        hours = sorted([wait for _, wait in theirs if wait is not None])
        # By nearest rank: nine in ten were signed within it.
        waits = (statistics.median(hours), hours[-(len(hours) // 10) - 1]) if hours else (None, None)
        rows.append((reader, [count([[study for study, _ in theirs]]), *(w and round(w, 1) for w in waits)]))
    columns = ["Reader", "Exams", "Median hours", "90th centile hours"]
    return Table("readers", "Exams", "Readers", columns, rows, note="Exams signed, and their turnaround.")
