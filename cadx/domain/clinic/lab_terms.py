"""The words of breast pathology that cadx understands. A word that is not here makes its row wait for a person.

Case, accents, hyphens and a plural's s do not matter, and the longest term wins. A word belongs among the plain ones
only if no sentence of plain words and benign findings can describe anything but a benign lesion.
"""

from itertools import product

from cadx.domain.clinic.outcomes import Result


def _terms(text: str) -> list[str]:
    """Split a list at its commas. In a term, `a|b` is either word, and `a|` is that word or none."""
    choices = ([word.split("|") for word in term.split()] for term in text.split(","))
    return [" ".join(filter(None, words)) for term in choices for words in product(*term)]


# A verdict on the whole specimen, which all else that is said must agree with.
VERDICTS = {
    Result.INADEQUATE: _terms("b1, c1"),
    Result.BENIGN: _terms("b2, c2, benign"),
    Result.HIGH_RISK: _terms("b3, b3a, b3b, c3"),
    Result.SUSPICIOUS: _terms("b4, c4"),
    Result.MALIGNANT: _terms("b5, b5c, c5"),
    Result.DCIS: _terms("b5a"),
    Result.INVASIVE: _terms("b5b"),
    Result.OTHER_MALIGNANT: _terms("b5d"),
}
_TYPES = (
    "ductal|duct|lobular|mammary|breast|mucinous|colloid|tubular|medullary|micropapillary|papillary|cribriform|"
    "metaplastic|apocrine|tubulolobular"
)
FINDINGS = {
    Result.INADEQUATE: _terms(
        """inadequate, insufficient, unsatisfactory, non|not diagnostic|representative|sampled, nondiagnostic,
        unrepresentative, acellular, scant, scanty, blood clot|, crushed, crush artefact|artifact, uninterpretable,
        no lesional|diagnostic|epithelial tissue|material|cell, no focal|discrete|mass| lesion,
        no breast|ductal epithelium|parenchyma|tissue"""
    ),
    Result.BENIGN: _terms(
        """complex|juvenile|giant| fibroadenoma, fibroadenomata, fibro adenoma, fibroadenosis,
        fibroadenomatoid|fibroadenomatous change|hyperplasia|nodule|, fibrocystic disease|mastopathy|,
        fibro cystic, cyst, cystic change, microcyst, epidermal|epidermoid inclusion| cyst, sebaceous|oil cyst,
        papillary|cystic| apocrine metaplasia|change|hyperplasia|cyst|cell|adenosis, fat necrosis, fibrosis,
        fibroepithelial lesion consistent|in-keeping with fibroadenoma, stromal sclerosis, haemangioma, hemangioma,
        sclerosing|nodular| adenosis, blunt duct adenosis, usual|florid|mild|moderate type| ductal|duct|epithelial|
        hyperplasia, ductal|epithelial hyperplasia of| usual type, udh, ductal|epithelial hyperplasia,
        columnar cell| change|hyperplasia|alteration|metaplasia, pseudoangiomatous stromal| hyperplasia, pash,
        duct|ductal ectasia, ectatic|dilated duct, granulomatous|lymphocytic|periductal| mastitis, abscess,
        granulomatous| inflammation, inflammatory change|cell, granulation tissue, foreign-body|suture granuloma,
        foreign body giant| cell| reaction, diabetic|fibrous|lymphocytic mastopathy, hamartoma, lipoma, angiolipoma,
        fibroadenolipoma, adenolipoma, tubular|lactating|lactational adenoma, galactocele, galactocoele,
        lactational|secretory|pseudolactational change|hyperplasia, gynaecomastia, gynecomastia, haematoma, hematoma,
        seroma, fibrous| scar tissue|, scarring, reactive lymphoid|follicular| hyperplasia|change|lymphadenopathy|,
        sinus histiocytosis, collagenous spherulosis, siliconoma, dermatopathic lymphadenopathy|change,
        hyperplasia of the| usual type, epitheliosis, inflammatory infiltrate, clustered apocrine| cyst|microcyst,
        cohesive| sheet|cluster|group of benign ductal| epithelial| cell"""
    ),
    Result.HIGH_RISK: _terms(
        """high risk, uncertain malignant potential, atypia, atypical, adh, alh, lcis, fea, aidep, csl,
        atypical ductal|lobular|intraductal|epithelial|apocrine| hyperplasia|proliferation,
        atypical intraductal epithelial proliferation, flat epithelial atypia, lobular carcinoma in situ,
        lobular intraepithelial| neoplasia, in situ lobular neoplasia, radial scar,
        complex|radial| sclerosing lesion, papillomatosis,
        benign|sclerosed|sclerosing| intraductal|intraduct|duct| papilloma,
        papillary lesion|neoplasm, benign|borderline| phyllodes tumour|tumor|, cellular fibroadenoma,
        cellular| fibroepithelial lesion|neoplasm|tumour|tumor, mucocele|mucocoele like lesion,
        spindle cell lesion|proliferation, adenomyoepithelioma, microglandular adenosis, fibromatosis,
        granular cell tumour|tumor"""
    ),
    Result.SUSPICIOUS: _terms("suspicious"),
    Result.MALIGNANT: _terms(
        """malignant, malignancy, carcinoma, cancer, malignant neoplasm|tumour|tumor, metastasis, metastases,
        metastatic carcinoma|disease|malignancy"""
    ),
    Result.DCIS: _terms(
        """dcis, ductal|duct|papillary| carcinoma in situ, in situ ductal| carcinoma|malignancy|disease|,
        intraductal carcinoma, noninvasive|non-invasive ductal| carcinoma, paget's|paget disease"""
    ),
    Result.INVASIVE: _terms(
        f"""invasive, invasion, stromal invasion, microinvasion, microinvasive carcinoma|, idc, ilc,
        invasive|infiltrating {_TYPES}| carcinoma|cancer|adenocarcinoma, invasive malignancy|disease|tumour|tumor,
        invasive ductal and lobular carcinoma, mucinous|colloid|tubular|medullary|metaplastic carcinoma,
        adenoid cystic carcinoma"""
    ),
    Result.OTHER_MALIGNANT: _terms(
        """other malignant, diffuse| large| b-cell|t-cell| lymphoma, follicular|malt|hodgkin|non-hodgkin lymphoma,
        sarcoma, angiosarcoma, malignant phyllodes tumour|tumor|"""
    ),
}
# Beside a lesion, this is its background. Alone, it means that the lesion may have been missed.
NORMAL_TISSUE = _terms(
    "normal, unremarkable, fat, fatty, adipose, fibroadipose, fibrofatty, fibro fatty|adipose, skeletal muscle"
)

DENIALS = _terms("without, w / o, neither, absence of, nil")
# After these, "and" continues what is denied.
WIDE_DENIALS = _terms("negative for, free of|from, clear of")
LATE_DENIALS = _terms("absent, not|none seen|identified|present|detected|found|evident")
# Words that may stand between a denial and what it denies.
QUALIFIERS = _terms(
    """evidence|sign|feature of|for|, is, are, any, associated, significant, cytologic, cytological, epithelial,
    architectural, histologic, histological, morphologic, morphological, cell, there"""
)
# Said to be there or not, to the same effect.
INCIDENTALS = _terms("calcification, microcalcification, micro calcification, calcium oxalate|phosphate, granuloma")
PLAIN = _terms(
    """a, an, the, of, in, on, at, to, from, for, with, w /, within, including, this, these, that, which, also, as, by,
    consistent|compatible with, in keeping with, c / w, diagnostic|typical|characteristic of, show, showing, contain,
    containing, comprising, composed of, demonstrate, demonstrating, reveal, involving, present, seen, identified,
    noted, found, detected, those, appearance, finding, feature, diagnosis, final, result, histology, conclusion,
    section, specimen, sample, part, b, c, d, mass, masses, nodule, lump, biopsy, biopsies, bx, needle, ultrasound, us,
    stereotactic, guided, guidance, image, gauge, g, x, x1, x2, x3, x4, x5, x6, mm, cm, measuring, size, o'clock,
    oclock, position, quadrant, fn, cmfn, nipple, retroareolar, subareolar, periareolar, central, axillary tail, upper,
    lower, outer, inner, uoq, uiq, loq, liq, completely| excised, one, two, three, four, five, both, all, some,
    concordant, checked, verified, routine, #, ", ', uss, u / s, sonographic, sono, usg, ga, passes, pass,
    site, region, greatest|maximum|largest linear| dimension|diameter|extent, microscopic, examination, examined, level,
    deeper, slide, has, have, confirm, confirming, represent, representing, entirely, throughout,
    ribbon|coil|wing|heart|hydromark|biopsy| clip|marker, placement, placed, palpable, hypoechoic, ultrasonography"""
)
# Plain beside a finding, but no finding by themselves.
DESCRIPTIVE = _terms(
    """change, tissue, parenchyma, stroma, stromal, fibrous, fibrotic, fibroglandular, glandular, lobule, duct, ductal,
    epithelium, myoepithelial, apocrine, fragment, piece, portion, content, wall, fluid, debris, proteinaceous,
    secretion, lining, lined, lesion, area, focal, focally, focus, foci, patchy, scattered, occasional, mild, mildly,
    moderate, marked, dense, prominent, bland, small, large, multiple, simple, nodular, ruptured, inflamed, acute,
    chronic, periductal, perilobular, hyalinised, hyalinized, hyalinisation, hyalinization, sclerosed, sclerotic,
    myxoid, calcified, dystrophic, involuting, involutional, atrophic, intracanalicular, pericanalicular, pattern, type,
    like, formation, proliferative, nonproliferative, non proliferative, adjacent, surrounding, background, foamy, foam,
    macrophage, histiocyte, lymphocyte, neutrophil, plasma cell, haemosiderin, hemosiderin, organising, organizing,
    multinucleated|foreign-body| giant cell, laden, luminal, well| circumscribed|defined, bare|bipolar|stripped
    bipolar| nuclei, collagenous, collagen, paucicellular, hypocellular, elastosis,
    acini, terminal duct lobular unit, histiocytic reaction, deposition, coarse, cholesterol cleft,
    cystically, dilated, dilatation, dilation, compressed, old, healing, suture, silicone, minimal, numerous,
    material"""
)
BREAST = _terms("breast, mammary, intramammary lymph| node")
NODES = _terms("lymph|sentinel| node, sentinel lymph node, lymphoid tissue, axilla, axillary, sentinel, sln")
PROCEDURES = {
    "vacuum": _terms("vacuum assisted| core|excision|, vab, vabb, vacb, vae, mammotome"),
    "excision": _terms(
        "wide| local| excision, excisional, wle, lumpectomy, partial|total|simple| mastectomy, resection, re excision"
    ),
    "fna": _terms("fna, fnac, fine needle aspiration|aspirate, aspiration, aspirate, cytology"),
    "core": _terms("core, cnb, ncb, trucut, tru cut, wbn, wide bore needle"),
}
SIDES = {"left": _terms("left, lt, l"), "right": _terms("right, rt, r")}
AMENDED = _terms("amended|corrected|revised|supplementary|supplemental report|, amendment, addendum, correction")

# These describe a cancer or a lesion at risk, and are out of place beside a benign one.
DETAILS = _terms(
    """grade, g1, g2, g3, i, ii, iii, low, intermediate, high, nuclear, nottingham, elston, ellis, bloom, richardson,
    sbr, modified, score, provisional grade, well|moderately|poorly differentiated, no special|specific type, nst, nos,
    not otherwise specified, classic, classical, solid, cribriform, micropapillary, comedo, comedonecrosis, necrosis,
    lobular, mucinous, tubular, mixed, extensive, component, multifocal, unifocal, tumour, tumor, er, pr, pgr,
    estrogen, oestrogen, progesterone, hormone, receptor, status, her2, her 2, neu, ki67, ki 67, index, allred, fish,
    ihc, e cadherin, triple negative, positive, pos, strongly, weakly, amplified, not|non amplified, +, +ve, %, <, >, =,
    lymphovascular|vascular|lymphatic|perineural|angiolymphatic space| invasion, lvi, margin, clear, involved, closest,
    see comment|note|below, up to, tubule, mitoses, pleomorphism, pt1, pt1a, pt1b, pt1c, pt2, pt3, ptis,
    pn0, pn1, pn1a, pn2, pn3, only, for diagnosis|assessment, nuclei, mitotic, count, rate, total, overall, increased,
    cellularity, desmoplastic, pleomorphic, basal, highly, proliferation index, staining, immunohistochemistry, weak,
    strong, to follow, her2|her-2 equivocal|borderline|pending, receptor|ihc|fish|ish pending|awaited, ish,
    biomarker, marker study|studies, immunostain, p63, primary, quick score, h score, differentiation,
    increased stromal| cellularity, measuring at least, her2|her-2|biomarker|marker pending|awaited, t1|t2|t3 p1|p2|p3
    m1|m2|m3, will be reported in an addendum, infiltrated by"""
)
ADVICE = _terms(
    """advised, advise, recommended, recommend, suggested, required, repeat, rebiopsy, surgical, correlation, clinical,
    radiological, radiologic, mdt, mdm, discussion, discuss, referral, consultation, consult"""
)
HEDGES = _terms(
    """?, not, non, cannot, can't, excluded, exclude, rule|ruled out, possible, possibly, probable, probably, likely,
    unlikely, suggestive, suggest, favour, favor, favoured, favored, favouring, favoring, versus, vs, query, may, might,
    could, uncertain, equivocal, indeterminate, borderline, bordering, concerning, worrisome, suspected, suspicion,
    differential, at least, definite, obvious, pending, awaited, preliminary, provisional, deferred, discordant, but,
    however, although, except, see, history, previous, prior, residual, wrong, disregard, error, cancelled, canceled,
    a typical ductal|lobular|epithelial|cell"""
)
ORGANS = _terms(
    """colon, colonic, sigmoid, rectum, rectal, caecum, cecum, bowel, ileum, duodenum, duodenal, stomach, gastric,
    oesophagus, esophagus, appendix, anus, polyp, liver, gallbladder, pancreas, cervix, cervical, endocervix, uterus,
    uterine, endometrium, endometrial, ovary, ovaries, ovarian, fallopian, vulva, vagina, placenta, bladder, kidney,
    renal, ureter, prostate, lung, bronchus, pleura, pleural, thyroid, parathyroid, parotid, salivary, tonsil, tongue,
    larynx, skin, naevus, nevus, scalp, neck, groin, inguinal, arm, forearm, leg, thigh, shoulder, bone, marrow, brain,
    adrenal"""
)
# Parts of words that are not understood, in any language. They shape a proposal, and never store a result.
CANCER_STEMS = (
    "carcin|karzin|karcin|malign|cancer|cancro|kanker|krebs|bosartig|sarcom|sarkom|lymphom|linfom|melanom|metasta|"
    "invasi|invaso|infiltran|neoplas|^ca$|^рак|карцином|癌|암"
)
# An unknown word that is nearly one of these may be a slip of the hand.
GRAVE_WORDS = ("atypia", "atypical", "carcinoma", "malignant", "invasive", "suspicious", "dcis", "lcis", "papilloma")
BENIGN_STEMS = "^benign|^benin|^gutartig|^goedaardig|^fibroadenom"
