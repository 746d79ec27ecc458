"""The lexicon in DICOM's codes (PS3.16). A term is listed only where the code means just that; any other gets `own`."""

import hashlib

from pydicom.sr.coding import Code

from cadx.reports.instance import single_line

OWN_SCHEME = "99CADX"


def own(words: str) -> Code:
    """Code any words in our private scheme. The value is a digest of them, since it may have only 16 characters."""
    return Code(hashlib.sha256(words.encode()).hexdigest()[:12].upper(), OWN_SCHEME, single_line(words))


def dcm(value: str, meaning: str) -> Code:
    return Code(value, "DCM", meaning)


def sct(value: str, meaning: str) -> Code:
    return Code(value, "SCT", meaning)


FINDING = dcm("121071", "Finding")
PROCEDURE = dcm("121058", "Procedure reported")
OVERALL = dcm("111413", "Overall Assessment")
_COMPOSITION = sct("129715009", "Breast composition")
_COMPARISON = dcm("111424", "Comparison to previous studies")
_INDICATION = Code("18785-6", "LN", "Indications for Procedure")
_ADDENDUM = (Code("55107-7", "LN", "Addendum"), dcm("121077", "Conclusion"))
_ADVICE = (Code("18783-1", "LN", "Recommendations"), dcm("121075", "Recommendation"))

# By heading: the section's title (CID 6052) and its text's (CID 6053).
SECTIONS = {
    "Addendum": _ADDENDUM,
    "Impression": (Code("19005-8", "LN", "Impressions"), dcm("121073", "Impression")),
    "Indication": (_INDICATION, _INDICATION),
    "Technique": (PROCEDURE, PROCEDURE),
    "Comparison": (_COMPARISON, _COMPARISON),
    "Composition": (_COMPOSITION, _COMPOSITION),
    "Findings": (Code("59776-5", "LN", "Findings"), FINDING),
    "Assessment": (OVERALL, OVERALL),
    "Management": _ADVICE,
    "Changes": _ADDENDUM,
    "Withdrawn": _ADDENDUM,
    "Demonstration": (PROCEDURE, PROCEDURE),
    "Communication": _ADVICE,
}
# These go under the nearest title that DICOM has.
BORROWED = ("Changes", "Withdrawn", "Demonstration", "Communication")

SIDES = {
    "left": sct("80248007", "Left breast"),
    "right": sct("73056007", "Right breast"),
    None: sct("63762007", "Both breasts"),
}
INDICATIONS = {"screening": sct("360156006", "Screening"), "diagnostic": sct("261004008", "Diagnostic")}
CATEGORIES = {
    "0": sct("397138000", "0 - Incomplete - Need additional imaging evaluation +/- priors"),
    "1": sct("397140005", "1 - Negative"),
    "2": sct("397141009", "2 - Benign"),
    "3": sct("397143007", "3 - Probably Benign"),
    "4": sct("397144001", "4 - Suspicious"),
    "4A": Code("MA.II.A.5.4A", "BI", "4A - Low suspicion", "4.0"),
    # The scheme's own wording is the 4th edition's, in which "moderate" meant 4C.
    "4B": Code("MA.II.A.5.4B", "BI", "4B - Moderate suspicion", "4.0"),
    "4C": Code("MA.II.A.5.4C", "BI", "4C - High suspicion", "4.0"),
    "5": sct("397145000", "5 - Highly suggestive of malignancy"),
    "6": Code("MA.II.A.5.6", "BI", "6 - Known biopsy proven malignancy", "4.0"),
}
NEEDS = {
    "more imaging": sct("386053000", "Evaluation procedure"),
    "prior studies": dcm("111138", "Old films for comparison"),
}
PLACES: dict[str | int | None, Code] = {
    **{
        hour: sct(f"1297{digits}", f"{hour} o'clock position")
        for hour, digits in enumerate(
            (72004, 73009, 74003, 75002, 76001, 77005, 78000, 79008, 80006, 81005, 82003, 83008), 1
        )
    },
    "retroareolar": sct("129784002", "Subareolar region"),
    "central": sct("129786000", "Central region of breast"),
    "axillary tail": sct("129785001", "Axillary tail region"),
    "axilla": sct("129791004", "Axilla region"),
}
QUADRANTS: dict[str | None, Code] = {
    "upper outer": sct("76365002", "Upper outer quadrant of breast"),
    "upper inner": sct("77831004", "Upper inner quadrant of breast"),
    "lower outer": sct("33564002", "Lower outer quadrant of breast"),
    "lower inner": sct("19100000", "Lower inner quadrant of breast"),
}

# What a lesion is (CID 6054). The group has no plain mass: its masses are solid or mammographic, so ours is a region.
NODES = {
    "intramammary": sct("443808008", "Intramammary lymph node"),
    "axillary": sct("68171009", "Axillary lymph node"),
    None: sct("59441001", "Lymph Node"),
}
SPECIAL_CASES = {
    "simple cyst": sct("399294002", "Cyst of breast"),
    "clustered microcysts": dcm("111129", "Clustered microcysts"),
    "complicated cyst": dcm("111130", "Complicated cyst"),
    "mass in or on skin": sct("95324001", "Skin lesion"),
}
REGION = dcm("111099", "Selected region")

# In the order of TID 4206.
DESCRIPTORS = {
    "shape": (
        sct("107644003", "Shape"),
        {
            "oval": sct("84360004", "Ovoid shape (Oval)"),
            "round": sct("42700002", "Round shape"),
            "lobulated": sct("40266001", "Lobular"),
            "irregular": sct("49608001", "Irregular"),
        },
    ),
    "margin": (
        dcm("111037", "Margins"),
        {
            "circumscribed": sct("129738007", "Circumscribed lesion"),
            "indistinct": sct("129741003", "Indistinct lesion"),
            "angular": dcm("111343", "Angular margins"),
            "microlobulated": sct("129739004", "Microlobulated lesion"),
            "spiculated": sct("129742005", "Spiculated lesion"),
        },
    ),
    "calcifications": (
        dcm("111009", "Calcification Type"),
        {
            "macrocalcifications": dcm("111345", "Macrocalcifications"),
            "microcalcifications": sct("44771000", "Microcalcifications of the breast"),
        },
    ),
    "associated": (
        sct("246090004", "Associated Finding"),
        {
            "architectural distortion": sct("129792006", "Architectural distortion of breast"),
            "skin thickening": sct("129797000", "Skin thickening of breast"),
            "skin retraction": sct("129796009", "Skin retraction of breast"),
            "edema": sct("79654002", "Edema"),
        },
    ),
    "orientation": (
        dcm("111354", "Orientation"),
        {"parallel": dcm("111355", "Parallel"), "not parallel": dcm("111356", "Not parallel")},
    ),
    "echo_pattern": (
        dcm("111360", "Echo pattern"),
        {
            "anechoic": dcm("111361", "Anechoic"),
            "hyperechoic": dcm("111362", "Hyperechoic"),
            "complex cystic and solid": dcm("111363", "Complex"),
            "mixed solid and cystic": dcm("111363", "Complex"),
            "hypoechoic": dcm("111364", "Hypoechoic"),
            "isoechoic": dcm("111365", "Isoechoic"),
        },
    ),
    "posterior": (
        dcm("111366", "Posterior acoustic features"),
        {
            "none": dcm("111367", "No posterior acoustic features"),
            "enhancement": dcm("111368", "Posterior enhancement"),
            "shadowing": dcm("111369", "Posterior shadowing"),
            "combined": dcm("111370", "Combined posterior enhancement and shadowing"),
        },
    ),
    "vascularity": (
        dcm("111372", "Vascularity"),
        {
            "absent": dcm("111373", "Vascularity not present"),
            "internal": dcm("111375", "Vascularity present in lesion"),
        },
    ),
    "composition": (
        dcm("111350", "Breast background echotexture"),
        {
            "homogeneous fat": dcm("111351", "Homogeneous fat echotexture"),
            "homogeneous fibroglandular": dcm("111352", "Homogeneous fibroglandular echotexture"),
            "heterogeneous": dcm("111353", "Heterogeneous echotexture"),
        },
    ),
}
