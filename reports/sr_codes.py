"""The lexicon in DICOM's codes (PS3.16). A term with no code there appears in the narrative alone."""

from pydicom.sr.coding import Code

from cadx.domain.categories import Management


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
_CONCLUSION = dcm("121077", "Conclusion")

# By heading: the section's title (CID 6052) and its text's (CID 6053).
SECTIONS = {
    "Addendum": (Code("55107-7", "LN", "Addendum"), _CONCLUSION),
    "Withdrawn": (Code("55107-7", "LN", "Addendum"), _CONCLUSION),
    "Indication": (_INDICATION, _INDICATION),
    "Technique": (PROCEDURE, PROCEDURE),
    "Comparison": (_COMPARISON, _COMPARISON),
    "Composition": (_COMPOSITION, _COMPOSITION),
    "Findings": (Code("59776-5", "LN", "Findings"), FINDING),
    "Assessment": (OVERALL, OVERALL),
    "Management": (Code("18783-1", "LN", "Recommendations"), dcm("121075", "Recommendation")),
}
OTHER_SECTION = (Code("19005-8", "LN", "Impressions"), dcm("121073", "Impression"))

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
    "4B": Code("MA.II.A.5.4B", "BI", "4B - Intermediate suspicion", "4.0"),
    "4C": Code("MA.II.A.5.4C", "BI", "4C - Moderate suspicion", "4.0"),
    "5": sct("397145000", "5 - Highly suggestive of malignancy"),
    "6": Code("MA.II.A.5.6", "BI", "6 - Known biopsy proven malignancy", "4.0"),
}
MANAGEMENT = {
    Management.MORE_IMAGING: sct("386053000", "Evaluation procedure"),
    Management.ROUTINE: dcm("111140", "Normal interval follow-up"),
    Management.RECHECK: dcm("111142", "Follow-up at short interval (1-11 months)"),
    Management.BIOPSY: dcm("111143", "Biopsy should be considered"),
    Management.TREATMENT: dcm("111122", "Known biopsy proven malignancy - take appropriate action"),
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
}
QUADRANTS: dict[str | None, Code] = {
    "upper outer": sct("76365002", "Upper outer quadrant of breast"),
    "upper inner": sct("77831004", "Upper inner quadrant of breast"),
    "lower outer": sct("33564002", "Lower outer quadrant of breast"),
    "lower inner": sct("19100000", "Lower inner quadrant of breast"),
}

# What a lesion is (CID 6054): by its special case, else by its echo pattern, else only a region.
KINDS = {
    "simple cyst": sct("399294002", "Cyst of breast"),
    "clustered microcysts": dcm("111129", "Clustered microcysts"),
    "complicated cyst": dcm("111130", "Complicated cyst"),
    "mass in or on skin": sct("95324001", "Skin lesion"),
    "foreign body or implant": sct("19227008", "Foreign body"),
    "intramammary node": sct("443808008", "Intramammary lymph node"),
    "axillary node": sct("68171009", "Axillary lymph node"),
    "complex cystic and solid": dcm("111460", "Complex cyst"),
    **dict.fromkeys(("hyperechoic", "hypoechoic", "isoechoic", "heterogeneous"), dcm("111462", "Solid mass")),
}
REGION = dcm("111099", "Selected region")

# In the order of TID 4206.
DESCRIPTORS = {
    "shape": (
        sct("107644003", "Shape"),
        {
            "oval": sct("84360004", "Ovoid shape (Oval)"),
            "round": sct("42700002", "Round shape"),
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
            "vessels in rim": dcm("111376", "Vascularity present immediately adjacent to lesion"),
        },
    ),
}
