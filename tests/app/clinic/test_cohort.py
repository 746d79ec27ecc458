"""A simulated cohort, worked out by hand, from its imports to its letters and its audit. Only commands are used."""

import json
from datetime import date

from cadx.domain.study import Patient
from cadx.imaging.paper import pdf_text
from support.samples import a_study, an_image, saved

# Each patient's surname says what becomes of her. All were born on one day, and every exam is over a year old.
PATIENTS = (
    *("Addendum", "Recalled", "Resolved", "Otherbreast", "Elsewhere", "Twice", "Incomplete", "Normal"),
    *("Miscoded", "Colon", "Discordant", "Atypia", "Inadequate", "Suspicious", "Untagged", "Cleared"),
)
ID = {name: f"{number:07}" for number, name in enumerate(PATIENTS, 12301)}
PAST_REPORTS = """Exam date,Indication,Side,BI-RADS
Recalled,2024-03-01,screening,left,0
Recalled,2024-03-01,screening,right,1
Recalled,2024-03-08,diagnostic,left,4B
Resolved,2024-03-01,diagnostic,left,0
Resolved,2024-03-08,diagnostic,left,4C
Otherbreast,2024-03-01,diagnostic,left,4A
Otherbreast,2024-03-01,diagnostic,right,1
Elsewhere,2024-03-01,diagnostic,left,4B
Twice,2024-03-01,diagnostic,left,4B
Twice,2024-03-08,diagnostic,left,4B
Incomplete,2024-03-01,diagnostic,left,0
Normal,2024-03-01,diagnostic,both,1
Miscoded,2024-03-01,diagnostic,left,4B
Colon,2024-03-01,diagnostic,left,4B
Discordant,2024-03-01,diagnostic,left,5
Atypia,2024-03-01,diagnostic,left,4A
Inadequate,2024-03-01,diagnostic,left,4A
Suspicious,2024-03-01,diagnostic,left,4B
Untagged,2024-03-01,diagnostic,left,3
Cleared,2024-03-01,diagnostic,left,3
Cleared,2024-09-02,diagnostic,left,1"""
LABORATORY = """Biopsy date,Specimen,Side,Result,Diagnosis,Tumour size (mm),Positive nodes
Addendum,14-Mar-24,Breast core biopsy,left,B5b,Invasive ductal carcinoma,18,1
Recalled,14-Mar-24,Breast core biopsy,left,B5b,Invasive ductal carcinoma,8,0
Resolved,45365,Breast core biopsy,left,B5a,Ductal carcinoma in situ,,
Otherbreast,14-Mar-24,Breast core biopsy,left,B2,Fibroadenoma. No atypia or malignancy.,,
Twice,14-Mar-24,Breast core biopsy,left,B5b,Invasive lobular carcinoma,25,0
Miscoded,14-Mar-24,Breast core biopsy,left,B2,"Invasive ductal carcinoma, grade 2",,
Colon,14-Mar-24,Colon polyp,left,Benign,Hyperplastic polyp,,
Atypia,14-Mar-24,Breast core biopsy,left,B3,Atypical ductal hyperplasia,,
Inadequate,14-Mar-24,Breast core biopsy,left,B1,Inadequate sample,,
Suspicious,14-Mar-24,Breast core biopsy,left,B4,Suspicious for malignancy,,"""
LATE_REPORT = """Report date,Side,Result,Diagnosis
Discordant,2024-03-19,left,Benign,Fibrocystic change"""
CONTACTS = "\n".join(["Address,Town", *(f"{name},1 {name} Road,Testville" for name in PATIENTS if name != "Colon")])


class Site:
    def __init__(self, cadx, folder):
        self.cadx, self.folder = cadx, folder

    def run(self, *arguments, code=0):
        done = self.cadx(*arguments)
        assert done.code == code, done.err
        return done

    def ask(self, *arguments):
        return json.loads(self.run(*arguments, "--json").out)

    def table(self, text):
        """Write a table whose rows name each patient in full. Only in `PAST_REPORTS` has her ID kept its zeros."""
        header, *rows = text.splitlines()
        lines = [f"MRN,Surname,First name,Birth date,{header}"]
        for name, cells in (row.split(",", 1) for row in rows):
            lines.append(f"{ID[name] if text is PAST_REPORTS else int(ID[name])},{name},Eva,1970-05-17,{cells}")
        (path := self.folder / "table.csv").write_text("\n".join(lines))
        return path

    def studies(self):
        """Give each patient's latest study."""
        rows = sorted(self.ask("studies"), key=lambda row: row["date"])
        return {row["patient_name"].split("^")[0]: row["id"] for row in rows}

    def scan(self, name, day):
        patient = Patient(ID[name], f"{name}^Eva", born=date(1970, 5, 17))
        self.run("import", saved(an_image(a_study(patient, day, accession=name)), self.folder / f"{name}.dcm"))

    def report(self, study, category, *options):
        lesion = {"track": "mass", "side": "left", "clock": 2, "size_mm": [18, 12, None], "category": category}
        (path := self.folder / "report.json").write_text(json.dumps({"examined": "left", "lesions": [lesion]}))
        self.run("report", "draft", study, "--from", path, *options)
        self.run("report", "sign", study, "--override", "Simulated.", *["--reason", "Proven."] * bool(options))

    def follow_ups(self, *options):
        rows = self.ask("follow-up", "list", *options)
        found = {(row["patient_name"].split(",")[0], row["kind"]): row for row in rows}
        assert options or len(found) == len(rows), "one thing is chased twice"
        return found


def figures(table):
    label, *columns = table["columns"]
    (row,) = (row for row in table["rows"] if row[label] == "All readers")
    return {
        name: (cell["numerator"], cell["denominator"]) if isinstance(cell := row[name], dict) else cell
        for name in columns
    }


def test_no_cancer_falls_through_from_import_to_letters_and_audit(cadx, tmp_path):
    site = Site(cadx, tmp_path)
    site.run("past-reports", "import", site.table(PAST_REPORTS))
    site.scan("Addendum", date(2024, 3, 1))
    site.scan("Untagged", date(2024, 9, 2))
    study = site.studies()
    site.report(study["Addendum"], "5")
    site.run("report", "draft", study["Untagged"], "--normal")
    site.run("report", "sign", study["Untagged"], "--override", "Simulated.")

    # The laboratory's plain rows need nobody. A carcinoma coded B2 and a polyp close nothing.
    site.run("pathology", "import", site.table(LABORATORY), code=1)
    waiting = site.follow_ups()
    assert {name for name, kind in waiting if kind == "biopsy"} == {"Miscoded", "Colon", "Elsewhere", "Discordant"}
    miscoded, polyp = site.ask("pathology", "inbox")
    assert (miscoded["may_be_cancer"], miscoded["proposed"]["result"]) == (True, "invasive")
    assert site.ask("missing")["by_kind"]["possible cancer"] == 1
    site.run("pathology", "confirm", miscoded["id"])
    site.run("pathology", "dismiss", polyp["id"], "--reason", "Not of the breast.")

    site.run("pathology", "add", study["Discordant"], "--lesion", 1, "--result", "benign", "--date", "2024-03-14")
    site.run("pathology", "import", site.table(LATE_REPORT))
    found_elsewhere = ("--no-lesion", "--side", "right", "--result", "invasive", "--date", "2024-08-01")
    site.run("pathology", "add", study["Otherbreast"], *found_elsewhere)
    site.report(study["Addendum"], "6", "--addendum")
    site.run("follow-up", "close", waiting["Elsewhere", "biopsy"]["id"], "--reason", "Biopsy done elsewhere.")
    site.run("follow-up", "close", waiting["Addendum", "malignant"]["id"], "--reason", "Told, and referred.")
    chased = {
        **dict.fromkeys(["Recalled", "Resolved", "Otherbreast", "Twice", "Miscoded"], "malignant"),
        **{"Incomplete": "incomplete", "Colon": "biopsy", "Discordant": "discordant", "Atypia": "high-risk"},
        **{"Inadequate": "inadequate", "Suspicious": "suspicious", "Untagged": "recheck"},
    }
    assert sorted(site.follow_ups()) == sorted(chased.items())
    closed = site.follow_ups("--closed")
    assert closed["Cleared", "recheck"]["reason"] == "the exam of the left breast on 2024-09-02, category 1"
    assert (
        closed["Recalled", "incomplete"]["closed_on"] == closed["Resolved", "incomplete"]["closed_on"] == "2024-03-08"
    )

    site.run("contacts", "import", site.table(CONTACTS))
    made = site.run("letters", "make", tmp_path / "letters.pdf", "--json", code=1)
    assert "Colon, Eva (ID 0012310): she has no address" in made.err
    expected = dict.fromkeys(chased.keys() - {"Colon"}, "result") | {
        "Incomplete": "more-imaging",
        "Untagged": "recheck",
    }
    assert {row["patient_name"].split(",")[0]: row["template"] for row in json.loads(made.out)} == expected
    text = pdf_text(tmp_path / "letters.pdf")
    assert all(text.count(f"1 {name} Road") == 1 for name in expected)
    assert not any(word in text.lower() for word in ("cancer", "carcinoma", "invasive", "malignant", "dcis"))
    assert site.run("letters", "make", tmp_path / "again.pdf", "--json", code=1).out.strip() == "[]"

    # Diagnostic episodes. Found: Addendum, Resolved, Twice and Miscoded. False alarms: Discordant and Atypia. Missed:
    # Otherbreast, whose left biopsy was benign. Negative: Normal, and two exams each of Untagged and Cleared. With no
    # diagnosis: Elsewhere, Colon, Inadequate and Suspicious. Incomplete is left out, and Recalled is a screening.
    tables = site.ask("stats")["tables"]
    assert figures(tables["diagnostic_outcomes"]) == {
        **{"Total": 16, "True positive": 4, "False positive": 2, "False negative": 1, "True negative": 5},
        **{"Pending": 0, "Unknown": 4, "Same cancer": 0},
    }
    assert figures(tables["diagnostic_rates"]) == {
        **{"Cancers per 1,000": (4, 16), "Abnormal reads": (11, 16), "PPV2": (4, 7), "PPV3": (4, 7)},
        **{"Sensitivity": (4, 5), "Specificity": (5, 7)},
    }
    screening = figures(tables["screening_rates"])
    assert [screening[name] for name in ("Cancers per 1,000", "PPV1", "PPV2", "PPV3")] == [(1, 1)] * 4
    left_out = {row["Why"]: row["Total"] for row in tables["left_out"]["rows"]}
    assert left_out["Diagnostic 0 with no other category"] == 1
    # Of six cancers, the DCIS and the one of 8 mm are minimal. Two have no size, and two invasive ones no nodes.
    cancers = tables["cancers"]["rows"][0]
    shares = [(cancers[name]["numerator"], cancers[name]["denominator"]) for name in ("Minimal", "Node-negative")]
    assert (cancers["Cancers"], shares) == (6, [(2, 4), (2, 3)])
