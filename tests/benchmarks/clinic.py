"""The worklist, search, statistics and missing data, with 10,000 and 100,000 signed reports in SQLCipher.

The rows are simulated and inserted in bulk: five years, eight readers, two exams a patient, about 0.6 lesions an
exam, and every report delivered but one in 200. Each 0 has a work-up, and one suspicious lesion in ten is seen twice.
Most of those have pathology; a cancer has an excision too, and one in three an addendum to 6. The signed text is a
placeholder, since none of these jobs reads it. Each figure is the median of three calls to `cadx.app`.
"""

import json
import os
import random
import tempfile
import time
from collections import defaultdict
from datetime import date, timedelta
from pathlib import Path
from statistics import median

from cadx.app.clinic import follow_ups, missing, statistics
from cadx.app.session import Session
from cadx.app.studies import worklist
from cadx.domain.categories import Category
from cadx.domain.clinic.figures import Selection
from cadx.domain.lexicon import EDITION, LEXICONS, Kind
from cadx.domain.report import Status
from cadx.domain.study import StudyFilter

CATEGORIES = {"0": 2, "1": 40, "2": 37, "3": 11, "4A": 5, "4B": 2, "4C": 1, "5": 1.5, "6": 0.5}
TERMS = [json.dumps({"composition": [name]}) for name in LEXICONS[EDITION].compositions]
JOBS = {
    "Worklist": lambda s: worklist.list_studies(s, StudyFilter()),
    "Worklist, unread only": lambda s: worklist.list_studies(s, StudyFilter(statuses=(Status.UNREAD,), or_late=True)),
    "Worklist, by name": lambda s: worklist.list_studies(s, StudyFilter(order="name", descending=False)),
    "Search for one patient": lambda s: worklist.list_studies(s, StudyFilter(text="P0001234")),
    "Search for a common word": lambda s: worklist.list_studies(s, StudyFilter(text="oval")),
    "Statistics and audit": lambda s: statistics.run(s, Selection()),
    "Missing data and follow-ups": lambda s: (missing.check(s), follow_ups.list_follow_ups(s)),
}


def visits(chance, reports, today):
    """Yield each exam's patient, day, indication, category, lesion, and results by day."""
    while True:
        patient, day = chance.randint(1, reports // 2), today - timedelta(chance.randint(60, 1885))
        indication = chance.choice(["screening", "diagnostic"])
        category = chance.choices(list(CATEGORIES), CATEGORIES.values())[0]
        where = {"track": f"{chance.getrandbits(128):032x}", "side": chance.choice(["left", "right"])}
        if category == "0" or (category[0] in "45" and chance.random() < 0.1):
            yield patient, str(day), indication, category, where, {}
            category = chance.choice(["2", "2", "3", "4A", "4B"]) if category == "0" else category
            day, indication = day + timedelta(7), "diagnostic"
        results = {}
        if category[0] in "45" and chance.random() < 0.95:
            cancer = category in ("4C", "5") or chance.random() < 0.15
            results = {str(day + timedelta(days)): "invasive" if cancer else "benign" for days in (5, 40)[: 1 + cancer]}
        yield patient, str(day), indication, category, where, results


def amended_to_6(visit, reader):
    _, day, indication, category, where, results = visit
    steps = [(day, category, True), (max(results), "6", False)]
    same = {"last_result": 0, "reader": reader, "login": "", "indication": indication, "examined": None}
    return json.dumps(
        [
            {"version": number, "signed_at": f"{signed}T12:00:00Z", "category": said, "biopsy_advised": advised, **same}
            | {"lesions": [[where["track"], where["side"], said, advised]]}
            for number, (signed, said, advised) in enumerate(steps, 1)
        ]
    )


def fill(session, reports):
    chance, today, rows = random.Random(1), date.today(), defaultdict(list)
    required = [descriptor for descriptor in LEXICONS[EDITION].of(Kind.MASS) if descriptor.required]
    for patient in range(1, reports // 2 + 1):
        name = f"Testname{chance.randrange(20_000)}^Given{chance.randrange(500)}"
        person = {"patient_id": f"P{patient:07}", "issuer": "", "name": name, "sex": "F", "opted_out": False}
        rows["patients"].append({"id": patient, **person})
    for study, visit in zip(range(1, reports + 1), visits(chance, reports, today), strict=False):
        patient, day, indication, category, where, results = visit
        reader, advised, moment = f"Reader {chance.randrange(8)}", category[0] in "45", f"{day} 12:00:00.000000"
        terms = {} if category in "01" else {d.name: [chance.choice(d.values)] for d in required}
        words = f"{rows['patients'][patient - 1]['name']} p{patient:07} a{study:08} us breast {reader} {terms}".lower()
        shared = {"patient": patient, "date": day, "category": category, "reader": reader, "scanner": f"S{study % 4}"}
        header = {"uid": f"2.25.{chance.getrandbits(120)}", "time": "090000", "accession": f"A{study:08}"}
        state = {"description": "US BREAST", "archive": "pacs", "received_at": moment, "instances": 8, "complete": True}
        search = " ".join("".join(c if c.isalnum() else " " for c in words).split())
        rows["studies"].append(
            {
                "id": study,
                **shared,
                **header,
                **state,
                "late_images": 0,
                "photographed": False,
                "status": "signed",
                "search": search,
            }
        )
        rows["reports"].append({"study": study, "revision": 2, "author": reader})
        rows["versions"].append({"study": study, "number": 1, "content": "{}"})
        sent = {"attempts": 1, "next_try": moment, "sent_at": moment if study % 200 else None}
        rows["deliveries"].append({"study": study, "version": 1, "archive": "pacs", **sent})
        exam = {"indication": indication, "age": chance.randint(25, 85), "history": None, "terms": chance.choice(TERMS)}
        if "invasive" in results.values() and study % 3 == 0:
            exam["history"] = amended_to_6(visit, reader)
            shared["category"] = rows["studies"][-1]["category"] = category = "6"
            advised = False
        ai = {"ai_category": chance.choice(["2", "3", "4/5"]) if terms else None, "ai_model": "simulated"}
        facts = {"study": study, "biopsy_advised": advised}
        exam |= {"time": "090000", "login": f"login{reader[-1]}", "advice": Category(category).management.value}
        rows["exams"].append({**facts, **shared, **exam, **ai, "turnaround_hours": chance.expovariate(0.1)})
        if terms:
            lesion = {"number": 1, "category": category, "place": "upper outer", "diameter_mm": chance.uniform(3, 40)}
            described = {"terms": json.dumps(terms, sort_keys=True), "missing": "" if study % 30 else "size"}
            rows["lesions"].append({**facts, **where, **lesion, **described})
        for taken, result in results.items():
            found = {"size_mm": chance.uniform(3, 40), "positive_nodes": chance.choice([0, 0, 1, None])}
            facts = {"patient": patient, "date": taken, "result": result, "diagnosis": ""}
            rows["pathology"].append({**facts, **where, **(found if result == "invasive" else dict.fromkeys(found))})
    with session.store.database.write() as db:
        for table, entries in rows.items():
            names, marks = ", ".join(entries[0]), ", ".join("?" * len(entries[0]))
            db.exec_driver_sql(f"INSERT INTO {table} ({names}) VALUES ({marks})", [tuple(e.values()) for e in entries])


def seconds(job, session, clock=time.perf_counter):
    times = []
    for _ in range(3):
        start = clock()
        job(session)
        times.append(clock() - start)
    return median(times)


def run():
    found = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CADX_KEY_FILE"] = str(Path(folder, "key"))
        for reports in (10_000, 100_000):
            with Session.open(Path(folder, str(reports))) as session:
                fill(session, reports)
                for name, job in JOBS.items():
                    found[name].append(seconds(job, session))
    for name, (small, large) in found.items():
        yield f"{name}, 10,000 and 100,000 reports", f"{small * 1000:,.0f} ms and {large * 1000:,.0f} ms"
