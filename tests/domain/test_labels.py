"""What is read from typed labels and printed values, and what must not be."""

import pytest

from cadx.domain.geometry import Box
from cadx.domain.label_parser import parse_label
from cadx.domain.label_tokens import without_feet, without_tops
from cadx.domain.label_words import SPELLINGS
from cadx.domain.printed_lengths import printed_lengths
from cadx.domain.screen_text import TextLine, label_on_screen


def short(label):
    side = "both" if label.both_sides else label.side
    distance = None if label.distance_cm is None else f"{label.distance_cm:g}cm"
    facts = side, label.site == "axilla" and "axilla", label.clock, label.area, distance, label.plane
    return " ".join(str(fact) for fact in facts if fact)


def screen(*placed):
    return [TextLine(text, Box(x, y, 9 * len(text), 12)) for text, x, y in placed]


TYPED = {
    "RT BREAST 10:00 3 CM FN RAD": "right 10 3cm radial",
    "Left 2 o'clock 4cmFN Trans": "left 2 4cm transverse",
    "lt12": "left 12",
    "R UOQ": "right upper outer",
    "LT 3-4": "left 3",
    "L 3-4": "left 3",
    "rt axilla": "right axilla",
    "RT 10:30 N+5 ARAD": "right 10 5cm antiradial",
    "RT 10:00-11:00 2,5 cm anti-radial": "right 10 2.5cm antiradial",
    "RT 10.30 4CM": "right 10 4cm",
    "LEFT BREAST 0200 3 CFN LONG": "left 2 3cm sagittal",
    "LT BR 930 FN 6 SAG": "left 9 6cm sagittal",
    "LB 2:00 30 mm from nipple": "left 2 3cm",
    "RT 4 FN 10 OC": "right 10 4cm",
    "RT 10 3 FN": "right 10 3cm",
    "R 10 3cm rad": "right 10 3cm radial",
    "L2:00 N3": "left 2 3cm",
    "10:00 RT BREAST 5 CM FN": "right 10 5cm",
    "RAD R 9:00 2 CM FN": "right 9 2cm radial",
    "3 CM FN 8 O'CLOCK LEFT": "left 8 3cm",
    "2:00 L BREAST": "left 2",
    "R 7": "right 7",
    "BREAST R 7:00 L": "right 7",
    "LUOQ": "left upper outer",
    "left upper inner quadrant": "left upper inner",
    "RT RETROAREOLAR": "right retroareolar",
    "LT AXILLARY TAIL": "left axillary tail",
    "LT AX LEVEL 1": "left axilla",
    "RT AXILLA 2": "right axilla",
    "RT BREAST 6:00 0 CM FN": "right 6 0cm",
    "RT 10:00 3 CM FN PER PT LUMP": "right 10 3cm",
    "RT BREAST #2 4:00": "right 4",
    "Mamma li. 11 Uhr MA 4 cm quer": "left 11 4cm transverse",
    "rechts oben außen": "right upper outer",
    "SEIN G 10h à 3 cm du mamelon": "left 10 3cm",
    "sein droit 4h30 QIE": "right 4 lower outer",
    "MAMA IZQ CSE a 2 cm del pezón": "left upper outer 2cm",
    "MD 12h": "right 12",
    "MAMA DIR. QSE|": "right upper outer",
    "10H MAMA ESQUERDA": "left 10",
    # As the recogniser gives them.
    "RTBREAST10:003CMFNRAD": "right 10 3cm radial",
    "It5 3cm rad": "left 5 3cm radial",
    "RIGHT BREA5T 1O:OO 7omFN": "right 10 7cm",
    "LT 2 0'CLOCK TRANSVFRSE": "left 2 transverse",
    "~GHT BREAST 9:00 4 CM F~": "right 9 4cm",
    "MAMA ESQUE~": "left",
    "~T BREAST 9:00 4 CM FN": "9 4cm",
    "~2:00 LEFT": "left",
    "LEFT 1~": "left",
    "lt 1 1": "left",
    "LEFT ?2:00": "left",
    "10:00 3 CM FN L~": "10 3cm",
    # In doubt.
    "RT BREAST LT BREAST": "both",
    "R/L BREAST": "both",
    "BILATERAL BREAST": "",
    "LT BREAST 2:00 5:00": "left",
    "LT BREAST 10:42": "left",
    "RT MASS 2": "right",
    "RT 10:00 1.24 cm": "right 10",
    "RT 10:00 1.5 cm mass": "right 10",
    "RT 10:00 2 x 1 cm": "right 10",
    "LEFT BREAST POST RT": "left",
    "3 cm von der Mamille": "3cm",
    "2:00 H LEFT OF SCAR": "2",
}
NO_LABELS = (
    *("WRIGHT", "BRIGHT", "LIGHT", "RICHTER", "ADULT", "ARRT", "Walter R", "L. Smith", "R Jones MD", "DR LI", "LAX"),
    *("L12-5", "Breast L12-5", "L12-3 Breast", "ML6-15", "9L Breast", "Breast 11L", "14L5", "L14", "R15", "Breast R1"),
    *(
        "L 1.24 cm",
        "1 L 0.86 cm",
        "FR 32",
        "DR 60",
        "RS",
        "2D",
        "4.0cm",
        "MI 1.1",
        "Breast MI 0.7",
        "TIS 0.2",
        "Breast",
    ),
    *("10:30", "D 4.0", "G 50", "Breast G 50 D 4", "SD 2", "Breast D 4 cm", "Breast G 5 DR 60"),
)


@pytest.mark.parametrize(("text", "place"), TYPED.items())
def test_a_typed_label_gives_its_place(text, place):
    assert short(parse_label(text)) == place
    assert short(label_on_screen(screen((text, 100, 400)), 600)) == place


def test_names_probes_and_settings_give_no_place():
    assert {text: short(parse_label(text)) for text in NO_LABELS} == dict.fromkeys(NO_LABELS, "")


def test_letters_cut_by_the_foot_are_restored_and_those_cut_by_the_top_are_doubted():
    feet = ["IT 3 OC", "I FFT 5·00", "PT 10:00", "PT AREA 10 OC"]
    assert [short(parse_label(without_feet(text))) for text in feet] == ["left 3", "left 5", "right 10", "10"]
    assert [short(parse_label(without_tops(text))) for text in ("It 9:00", "RT 1:00", "RT 11:00")] == [
        "",
        "right",
        "right 11",
    ]


def test_no_spelling_has_two_meanings():
    words = [word for lines in SPELLINGS.values() for line in lines for word in line.split()]
    assert sorted(words) == sorted(set(words))


BANNER = (("LINKS, ANNA", 10, 5), ("10:30", 700, 5), ("03.04.2025", 600, 25), ("LT", 300, 25), ("Breast", 5, 90))
SCREENS = {
    "banner alone": ([], ""),
    "no hour": ([("RT BREAST", 100, 500)], "right"),
    "in the banner": ([("RT BREAST 4:00", 300, 5)], "right 4"),
    "time after the label": ([("RT BREAST 11:00 AM", 100, 500)], "right"),
    "time at the foot": ([("RT BREAST", 100, 500), ("04/03/25", 500, 580), ("11:00", 620, 580)], "right"),
    "stacked": ([("R", 100, 460), ("BREAST", 100, 480), ("2:00", 100, 500), ("3 CM", 100, 520)], "right 2 3cm"),
    "scattered": ([("RIGHT", 100, 500), ("9:00", 400, 300), ("5 CM FN", 600, 500)], "right 9 5cm"),
    "time alone at the foot": ([("RT BREAST", 100, 500), ("11:00", 620, 580)], "right"),
    "spaced": ([("RT", 100, 500), ("7", 140, 500), ("4cm", 170, 500), ("RAD", 240, 500)], "right 7 4cm radial"),
    "depth in the row": ([("RT 2:00", 500, 500), ("4cm", 700, 500)], "right 2"),
    "depth above": ([("4cm", 5, 200), ("RT 2:00", 5, 220)], "right 2"),
    "ruler in the row": ([("RT BREAST", 600, 500), ("3", 705, 500), ("2", 705, 350)], "right"),
    "icon beside the preset": ([("R", 80, 90)], ""),
    "probe and operator in one line": ([("L12-5  MI 0.9  TIS 0.1  Op: RT", 200, 25)], ""),
    "that banner over a label": ([("L12-5  MI 0.9  RT", 200, 25), ("LT 2:00", 100, 500)], "left 2"),
    "operator at the foot": ([("L12-5  Tech: RT", 500, 570), ("LT AXILLA", 100, 400)], "left axilla"),
    "probe under the preset": ([("L12-5", 5, 110), ("4cm", 5, 130)], ""),
    "split screen": ([("RT 2:00", 100, 500), ("LT 2:00", 500, 500)], "both 2"),
    "split screen by letters": ([("R", 100, 500), ("L", 500, 500), ("AXILLA", 100, 520)], "both axilla"),
    "two planes": ([("RT 2:00 RAD", 100, 500), ("RT 2:00 ARAD", 500, 500)], "right 2"),
    "a clinic": ([("LEFT BANK BREAST CLINIC", 200, 5)], ""),
    "a remark": ([("RT BREAST PER PATIENT REQUEST", 200, 500)], "right"),
    "a credential": ([("J SMITH RT", 100, 580)], ""),
    "preset and axilla": ([("RT AXILLA", 5, 110)], "right axilla"),
}  # fmt: skip


@pytest.mark.parametrize("name", SCREENS)
def test_the_label_is_told_from_the_rest_of_the_screen(name):
    placed, place = SCREENS[name]
    assert short(label_on_screen(screen(*BANNER, *placed), 600)) == place


def test_a_patient_called_links_is_not_the_left():
    names = {"Links", "Anna", "Breast", "Clinic"}
    assert short(label_on_screen(screen(("RT", 10, 500), ("BREAST", 60, 500)), 600, names)) == "right"
    assert short(label_on_screen(screen(("Links", 10, 580)), 600, names)) == ""
    assert short(label_on_screen(screen(("Links", 10, 5), ("rechts 2 Uhr", 10, 500)), 600, names)) == "right 2"
    assert short(label_on_screen(screen(("Links", 10, 5), ("links 2 Uhr", 10, 500)), 600, names)) == "left 2"


PRINTED = {
    "1.24 cm": [12.4],
    "D1 8.6mm": [8.6],
    "D10.86cm": [8.6],
    "1 L 0,86 cm": [8.6],
    "+ Dist 1.5 cm": [15],
    "D2 = 12 mm": [12],
    "12.4 x 8.1 mm": [12.4, 8.1],
    "1.2cm x 0.8cm x 1.0cm": [12, 8, 10],
    "+ 13.7MM x 4.1MM": [13.7, 4.1],
    "LT 2:00 3 CM FN 0.92 cm": [9.2],
    **{
        text: []
        for text in (
            *("4.0cm", "3.5 cm", "35mm", "40.0mm", "D 4.0cm", "Depth 3.25 cm", "SV 2.5mm", "Vol 0.52 cm3", "1.24 cm²"),
            *("PSV 12.4 cm/s", "Circ 3.41 cm", "RT 2:00 2.5 CM FN", "RT 2:00 N+3 cm", "3.25 cm from nipple", "~0.6mm"),
            *("Skin 0.52 cm", "LT 10:00 + 4 cm", "L 3 cm FN"),
        )
    },
}


def test_lengths_are_told_from_other_printed_numbers():
    read = {text: [length.mm for length in printed_lengths(screen((text, 0, 0))) if length.sure] for text in PRINTED}
    assert read == PRINTED


def test_a_value_takes_its_name_from_the_column_before_it():
    table = screen(("Circ", 0, 20), ("3.41 cm", 100, 20), ("+ Dist", 0, 0), ("1.5 cm", 100, 0))
    assert printed_lengths(table) == [(15, True)]
