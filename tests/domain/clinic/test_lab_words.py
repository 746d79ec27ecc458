"""The rows here were written for these tests, in the manner of British and American laboratories."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cadx.domain.clinic.lab_phrases import Vocabulary
from cadx.domain.clinic.lab_profile import Laboratory
from cadx.domain.clinic.lab_rows import read_nodes, read_size
from cadx.domain.clinic.lab_words import read_side, read_words
from cadx.domain.errors import BadInputError

# Each line is a result cell and a diagnosis.
PLAIN = {
    "benign": """
        B2 | Fibroadenoma. No atypia or malignancy.
        B2 - Benign | Fibroadenoma
        b 2 |
        BENIGN. |
        | Fibroadenoma (B2)
        Negative | Fibroadenoma
        Benign | No evidence of malignancy
        Benign | Benign breast tissue with fibrocystic changes and microcalcifications
        B2 | Features consistent with a fibroadenoma; there is no evidence of atypia or malignancy.
        B2 | Fibrocystic change with usual ductal hyperplasia and apocrine metaplasia
        B2 | Sclerosing adenosis. Negative for atypia and malignancy.
        B2 | Fat necrosis and chronic inflammation, no atypia, DCIS or invasive carcinoma
        | Pseudoangiomatous stromal hyperplasia (PASH)
        Benign | Columnar cell change without atypia
        Benign | Stromal fibrosis. No in situ or invasive carcinoma identified.
        B2 | Fibroadenoma. Atypia and malignancy are not seen.
        B2 | Duct ectasia; atypia: absent; malignancy: no
        B2 | Left breast, 2 o'clock, 4 cm from nipple, ultrasound-guided core biopsy: fibroadenoma
        C2 | Cyst contents with foamy macrophages and apocrine cells. No malignant cells seen.
        B2 | Hyalinised fibroadenoma with adjacent normal breast tissue
        Benign | Reactive lymph node, negative for metastatic carcinoma
        B2 | Granulomatous mastitis - no atypia/malignancy
        benign | Specimen A: fibroadenoma
        B2 | Sections show cores containing a well circumscribed fibroadenoma, 0.9 cm in greatest dimension
        C2 | Cohesive sheets of benign ductal epithelial cells and bare nuclei
        B2 | Lt breast USS guided WBN (ribbon clip): hyalinised fibroadenoma
        B2 | Benign fibroepithelial lesion, consistent with fibroadenoma. No granulomas or malignancy.
        Category B2 | Lactating adenoma""",
    "inadequate": """
        B1 | Normal tissue
        B1 | Normal breast tissue only. Repeat biopsy advised.
        Inadequate | Insufficient for diagnosis
        | Non-diagnostic
        B1 | Fibrofatty tissue only. No breast epithelium.
        B1 | Fibroadipose tissue, no lesional tissue""",
    "high risk": """
        B3 | Atypical ductal hyperplasia; excision advised
        | Intraductal papilloma
        B3 | Intraductal papilloma without atypia
        High-risk | Radial scar / complex sclerosing lesion
        B3 | Lobular carcinoma in situ, classic type
        B3 | Fibrocystic change with flat epithelial atypia. No DCIS or invasive carcinoma.
        B3 | Benign phyllodes tumour
        | Atypical ductal hyperplasia (ADH). Surgical consultation is recommended.
        | Fibroadenoma with ADH""",
    "suspicious": """
        B4 | Suspicious
        B4 | Atypical cells, suspicious for carcinoma
        | Suspicious of malignancy""",
    "dcis": """
        B5a | Ductal carcinoma in situ
        Malignant | DCIS, high nuclear grade, solid and cribriform, with comedo necrosis. No invasion.
        B5 | Non-invasive ductal carcinoma
        DCIS | Intermediate grade ductal carcinoma in-situ (DCIS), ER positive. No invasive carcinoma seen.""",
    "invasive": """
        | Invasive ductal carcinoma, grade 2
        Malignant | Invasive ductal carcinoma
        B5 | Invasive carcinoma of no special type (NST), provisional grade 3, with associated DCIS
        B5b | Invasive lobular carcinoma, grade 2. ER+ PR+ HER2-. Ki-67 15%.
        | Mucinous carcinoma
        | Invasive ductal carcinoma, 0.9 cm in greatest linear extent. See comment.
        Positive | Invasive ductal carcinoma, HER2 equivocal (2+)
        Invasive | IDC, Nottingham grade II, triple negative. No lymphovascular invasion.
        B5b | Infiltrating duct carcinoma, ER positive (Allred 8/8), PR negative, HER2 negative (1+)
        B5b | Invasive carcinoma, 14 mm, margins clear. Sentinel lymph nodes negative for carcinoma (0/2).""",
    "malignant": "B5c | \n Malignant | \n C5 | Malignant cells present \n B5 | Carcinoma",
    "other malignant": "Malignant | Diffuse large B-cell lymphoma \n | Malignant phyllodes tumor",
}
# Under the result that is proposed to a person.
DOUBTFUL = {
    "invasive": """
        Benign | Benign, adjacent invasive carcinoma
        | Benign, adjacent invasive carcinoma
        B2 | Invasive ductal carcinoma, grade 2
        B2 | No atypia, invasive carcinoma
        B2 | No atypia invasive carcinoma
        B2 | Invasive carcinoma, no special type
        B5a | DCIS with microinvasion
        Negative | Invasive carcinoma
        B5b | No evidence of malignancy
        B4 | Invasive carcinoma
        B5b | Fibroadenoma
        Invasive | Invasive squamous cell carcinoma of the cervix
        | A: fibroadenoma. B: invasive carcinoma""",
    "dcis": """
        B2 | Fibroadenoma with DCIS
        benign | DCIS
        B2 | Negative for atypia and DCIS present
        B3 | ADH. Low grade DCIS.""",
    "malignant": """
        B2 | Mammakarzinom
        | Metastatic melanoma
        Benigno | carcinoma ductal
        B2 | Carcinoma
        | Metastatic carcinoma""",
    "suspicious": """
        Benign | DCIS cannot be excluded; excision advised
        | DCIS cannot be excluded
        B2 | Fibroadenoma, ?malignant
        DCIS? |
        DCIS (-) |
        B2 | Invasive carcinoma -
        B2 | No evidence that carcinoma is absent
        B2 | Malignancy is not ruled out
        B2 | No residual carcinoma
        B2 | Fibrosis. Calcification: no Malignancy: present
        | ADH/DCIS
        B2/B5 |
        | Non-invasive
        B2 | Fibroadenoma, suspicious for invasion""",
    "high risk": """
        B2 | Intraductal papilloma
        B2 | Fibroadenoma vs phyllodes
        B3 | Fibroadenoma
        B2 | Focal atypia""",
    "inadequate": """
        Benign | Normal fat only, lesion not sampled; repeat biopsy advised
        B2 | Benign fibroadipose tissue
        Benign | Scant benign epithelium
        B1 | Benign breast tissue""",
    "benign": """
        | No evidence of malignancy
        Negative |
        | Fibroadenom
        benigno |
        B2 | Fibroadenoma, myoid
        B2 | No invasive carcinoma
        B2 | A. Fibroadenoma. B.
        B2 | Fibrosis. Infiltrate of large cells in sheets
        B2 | Small fragments of fibrous tissue""",
    None: """
        |
        not benign |
        benign? |
        Positive |
        5 | Fibroadenoma
        B2 | Probably fibroadenoma
        B2 | No fibroadenoma
        B2 | Not negative for malignancy
        B2 | Fibroadenoma; repeat biopsy recommended
        B2 | Fibroadenoma, grade 3
        B2 | Benign but discordant
        | See attached
        B2 | Fibroadenoma. See comment.
        B2 | Fibroadenoma with atypcal hyperplasia
        B2 | A typical ductal hyperplasia
        B2 | Fibroadenoma. Wrong patient.
        B2 | Fibroadenoma with...
        B2 | Fibroadenoma and
        B2 | ########
        B2 | Опухоль""",
}


def rows(table):
    lines = ((expected, line) for expected, text in table.items() for line in text.strip().splitlines())
    return [(expected, *map(str.strip, line.split("|"))) for expected, line in lines]


def test_plain_words_need_nobody():
    read = ((row, read_words([row[1]], row[2])) for row in rows(PLAIN))
    assert [
        (row, reading.result, reading.doubt) for row, reading in read if reading.doubt or reading.result != row[0]
    ] == []


def test_doubtful_words_wait_with_a_safe_proposal():
    read = [(row, read_words([row[1]], row[2])) for row in rows(DOUBTFUL)]
    assert [(row, reading.result) for row, reading in read if not reading.doubt or reading.result != row[0]] == []
    harmless = ("benign", "inadequate", "high risk")
    assert all(reading.may_be_cancer == (row[0] not in harmless) for row, reading in read)
    assert "disagree" in read_words(["benign"], "DCIS").doubt


BENIGN = [row[2] for row in rows(PLAIN) if row[0] == "benign" and row[2]]
WORRIES = [
    *("invasive carcinoma", "DCIS", "atypia", "ADH", "B5b", "lesion not sampled", "lymphoma", "suspicious"),
    *("cannot exclude malignancy", "DCIS cannot be excluded", "?carcinoma", "not benign", "Karzinom", "рак", "癌"),
    *("excision advised", "colon", "no absence of malignancy", "malignancy not excluded", "grade 3", "see addendum"),
]


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.sampled_from(BENIGN), min_size=1, max_size=3),
    st.sampled_from(WORRIES),
    st.integers(0, 3),
    st.sampled_from([". ", "; ", ", ", "\n", " - ", " with ", " (", ": ", " "]),
    st.sampled_from(["B2", "Benign", "Negative", ""]),
    st.sampled_from([str, str.upper, str.title]),
)
def test_no_doubt_becomes_benign(benign, worry, place, joint, result, case):
    reading = read_words([result], case(joint.join([*benign[:place], worry, *benign[place:]])))
    assert reading.doubt or reading.result != "benign"


def test_a_long_text_is_never_cut_into_a_benign_one():
    reading = read_words(["B2"], "Fibroadenoma. " * 5000 + "Invasive carcinoma.")
    assert reading.doubt and reading.result is None


def test_a_laboratory_teaches_its_words_but_cannot_silence_a_cancer():
    words = {"gutartig": "benign", "Fibroadenom": "benign", "kein": "no", "Karzinom": "malignant", "sin.": "left"}
    own = Vocabulary(Laboratory(words=words).words)
    assert not read_words(["Gutartig"], "Fibroadenom, kein Karzinom", vocabulary=own).doubt
    assert "disagree" in read_words(["Gutartig"], "Karzinom", vocabulary=own).doubt
    assert [read_side(cell, own) for cell in ("sin.", "Rechts", "R breast", "")] == ["left", "right", "right", None]
    for fault in (
        {"words": {"DCIS": "benign"}},
        {"words": {"a": "fine"}},
        {"encoding": "rot13"},
        {"columns": {"a": "b"}},
    ):
        with pytest.raises(BadInputError):
            Laboratory.parse(fault)


def test_sizes_and_nodes():
    assert [read_size(cell) for cell in ("14", "14.0", "1,4 cm", "9 x 14 mm", "")] == [14, 14, 14, 14, None]
    assert [read_nodes(cell) for cell in ("2", "2/14", "0 of 3", "negative", "pNX", "0/0")] == [2, 2, 0, 0, None, None]
    for read, cell in [
        (read_size, "1.4"),
        (read_size, "2"),
        (read_size, ">10"),
        (read_nodes, "14/2"),
        (read_nodes, "+"),
    ]:
        with pytest.raises(BadInputError):
            read(cell)
