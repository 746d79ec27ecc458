import pytest

from cadx.deid.free_text import SCRUBBED, scrub
from cadx.deid.identifiers import Identifiers

KNOWN = Identifiers(["Muller^Ann=山田^花子"], ["Example General"])


@pytest.mark.parametrize(
    "marked",
    [
        "<MÜLLER>'s scanner, per <Ann>. From <Example> <General>, by <AnnMuller>.",
        "<山田さん>, MRN <00-88123>",
        "Seen <02/03/2026>, <Jan 5, 2024> and <2025-09-01>.",
        "Born <2 Jan 70>, or <02JAN1970>, <2-jan-70>, <Jan 2, 70>, <Jan '70>, <2. 1. 1970> or <1970/1/2>.",
        "Seen on the <2nd of January> or <2 May> or <2 may 70> or <March 3rd> or <3. März 2024>",
        "Seen on <3/14>. DOB <2 1 70>.",
        "On <2 Jan> 12 mm, in <March 2024> 14 mm.",
        "A <93-year>-old; call <555-123-4567> or <a@b.example>, see <www.example.org/a>",
        "Reach her at <555 0142>, <555.0142>, <555-0142>, <5550142>, <55-0142>, <(555) 0142> or <12 34 56>.",
        "Try <+44 20 7946 0958>, <06.12.34.56.78>, <(020) 7946 0958> or <07700 900123>.",
        "Tel <4417>, ext. <12>, bleep <204>, phone: <61 22>, or <x4417>.",
        "sent by <dr okafor> for a lump; <dr. van der berg> agrees; <mrs o'neil> was told",
        "<dr ngozi okafor> reviewed the mass with <prof. j. k. lindqvist> and <nurse adebayo>",
        "<Dr Okafor>. Mass is oval. <Dr Long> and <mr patel> saw <ms. kelly> and <dr.hand>.",
        "<Mrs Jones> dislikes needles, says her <surgeon Maria de Souza>.",
        "Her <husband Tom> agrees, and her daughter had cancer.",
        "DISCUSSED WITH <DR NGOZI OKAFOR> AND <MR PATEL> TODAY",
        "Read by <J. Okafor>, MD at <St. Brendan's Hospital> and the <Riverside Breast Centre>.",
        "Lives at <12 Maple Street, Springfield, IL> <62704>, alone.",
        "lives at <221b baker st> with her son; was at <4 high street>, then <9 W 57th Ave, Apt 4>.",
        "<Flat 2>, <18 Elm Close, Leeds LS1 4DY>; <PO Box 12>; a house on <Larch Road>.",
        "<Hauptstraße 12>, <5 rue de la Paix> or <Calle Mayor 5>",
    ],
)
def test_what_is_marked_goes_and_the_rest_stays(marked):
    pieces = marked.replace(">", "<").split("<")
    assert scrub("".join(pieces), KNOWN) == SCRUBBED.join(pieces[::2])


@pytest.mark.parametrize(
    "prose",
    [
        "18.2 x 14 mm mass at 10:00, 4.5 cm, may be benign",
        "Lesion 2 may be a cyst. Lesion 3 decreased; 2 markers; margin 20 mm; 3 septations.",
        "12 x 14 x 16 mm, 12x14x16mm, 10-12-14 mm, 10 12 14 mm, 1200 mm3, 12500 mm3, RI 0.71234, 120-140 kPa",
        "BI-RADS 4/5, category 4A, Ki-67 20%, pT1c N0, 3/12 nodes, L12-5 probe, 2019-2021, 100-1000 mg, T2 1CM",
        "MR imaging and MR Breast were normal. MR-guided biopsy. History of MS and a cyst. 20 ms delay.",
        "The doctor advised biopsy, the nurse will call, dr to review. Her sister died.",
        "Easy to miss small masses.",
        "1 clip in place, 2 cm from the nipple, 10 mm close to skin, 3 prior CT scans, 2 nodes close together",
        "Ductal extension 12 mm, mobile 15 mm mass @ 2 o'clock, flat 12 mm lesion, call in 6 months.",
        "Category 3 warrants close follow-up. BI-RADS 3 Recommend close surveillance of 2 nonenhancing CT findings.",
        "Seen in the Breast Clinic and at an outside hospital. A 54-year-old. Follow-up in May.",
    ],
)
def test_clinical_words_and_measurements_stay(prose):
    assert scrub(prose, KNOWN) == prose


def test_unspaced_text_is_got_through():
    # At this length a quadratic pattern would run into the suite's time limit.
    unspaced = "ab-" * 100_000
    assert scrub(f"{unspaced} of Dr Okafor", KNOWN) == f"{unspaced} of {SCRUBBED}"
