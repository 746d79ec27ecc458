"""The words that sonographers type, by meaning. docs/labels.md says how to add one.

Spellings are in capitals without accents. A hyphen joins the words of a phrase. Each meaning has a line for English,
then German, French, Spanish and Portuguese where they add something.
"""

SPELLINGS: dict[str, tuple[str, ...]] = {
    "right": (
        "RIGHT RT RGT RHT RIGTH RIHGT RIGT",
        "RECHTS RECHTE RECHTER RECHTEN",
        "DROIT DROITE DRT",
        "DERECHA DERECHO DCHA DCHO",
        "DIREITA DIREITO",
    ),
    "left": (
        "LEFT LT LFT LETF",
        "LINKS LINKE LINKER LINKEN",
        "GAUCHE GCHE",
        "IZQUIERDA IZQUIERDO IZQ IZDA IZQDA",
        "ESQUERDA ESQUERDO",
    ),
    # These are also initials, settings and other words, so they count only beside a place.
    "maybe_right": ("R RB", "RE", "D DT DTE SD", "DER MD", "DIR"),
    "maybe_left": ("L LB", "LI", "G SG", "MI IZ", "ESQ ME"),
    "bilateral": ("BILATERAL BILAT BOTH", "BEIDSEITS BDS", "BILATERALE", "AMBAS"),
    "breast": ("BREAST BREASTS BRST BRE BR", "MAMMA BRUST", "SEIN SEINS", "MAMA MAMAS SENO"),
    "axilla": ("AXILLA AXILLARY AXILLAE AXILL AX", "ACHSEL AXILLAR", "AISSELLE AXILLAIRE", "AXILA AXILAR AXIL"),
    "axillary_tail": (
        "AXILLARY-TAIL AXILLA-TAIL AX-TAIL TAIL TAIL-OF-SPENCE",
        "AXILLARER-AUSLAUFER",
        "PROLONGEMENT-AXILLAIRE",
        "COLA-AXILAR PROLONGACION-AXILAR",
        "PROLONGAMENTO-AXILAR CAUDA-AXILAR",
    ),
    "retroareolar": (
        "RETROAREOLAR SUBAREOLAR RETRO-AREOLAR SUB-AREOLAR RETROAREOLA SUBAREOLA RETRO SUBAR BEHIND-NIPPLE",
        "RETROMAMILLAR",
        "RETROAREOLAIRE RETRO-AREOLAIRE RETROMAMELONNAIRE",
        "RETROMAMILAR",
    ),
    "central": ("CENTRAL", "ZENTRAL"),
    "upper_outer": ("UOQ", "OAQ", "QSE", "CSE", "QSL"),
    "upper_inner": ("UIQ", "OIQ", "QSI", "CSI", "QSM"),
    "lower_outer": ("LOQ", "UAQ", "QIE", "CIE", "QIL"),
    "lower_inner": ("LIQ", "QII", "CII", "QIM"),
    "upper": ("UPPER SUPERIOR SUP", "OBEN OBERER", "SUPERO SUPERIEUR"),
    "lower": ("LOWER INFERIOR INF", "UNTEN UNTERER", "INFERO INFERIEUR"),
    "outer": ("OUTER LATERAL LAT", "AUSSEN AUSSERER", "EXTERNE EXT", "EXTERNO"),
    "inner": ("INNER MEDIAL MED", "INNEN INNERER", "INTERNE INT", "INTERNO"),
    "radial": ("RADIAL RAD", "RADIAR RADIAER", "RADIAIRE RADIALE"),
    "antiradial": (
        "ANTIRADIAL ANTI-RADIAL ANTIRAD ANTI-RAD ARAD A-RAD ARADIAL ANTI AR",
        "ANTIRADIAR ANTI-RADIAR ANTIRADIAER",
        "ANTIRADIAIRE ANTI-RADIAIRE",
        "ANTIRRADIAL",
    ),
    "transverse": ("TRANSVERSE TRANS TRANSV TRAN TRV TRVS TRNS TRA TR AXIAL", "QUER TRANSVERSAL", "TRANSVERSALE"),
    "sagittal": ("SAGITTAL SAG LONGITUDINAL LONG LNG", "LANGS LAENGS", "SAGITTALE LONGITUDINALE", "SAGITAL"),
    "oclock": ("O-CLOCK OCLOCK CLOCK O-CLK OCLK O-C OC OCL", "UHR", "H HEURE HEURES", "HORA HORAS HS HRS HR"),
    # The second half of "3 cm from the nipple", and the first of "N+3".
    "from_nipple": (
        "FN F-N FTN FROM-NIPPLE FROM-THE-NIPPLE FROM-NIP FROM-N DFN",
        "MA MAMILLENABSTAND VON-DER-MAMILLE VON-MAMILLE",
        "DU-MAMELON DM",
        "DEL-PEZON",
        "DO-MAMILO DA-PAPILA",
    ),
    "cm_from_nipple": ("CFN",),
    "nipple": ("NIPPLE NIP N", "MAMILLE", "MAMELON", "PEZON", "MAMILO PAPILA"),
    "cm": ("CM CMS",),
    "mm": ("MM",),
    # A number beside one of these is the lesion's own number or size.
    "lesion": (
        "MASS CYST LESION NODULE NODE NODES LYMPH LN LUMP",
        "HERD ZYSTE KNOTEN LK",
        "MASSE KYSTE GANGLION",
        "NODULO QUISTE GANGLIO",
        "CISTO LINFONODO",
    ),
    # Known words that say nothing of the place, and phrases in which a side's word is no side.
    "other": (
        "QUADRANT QUAD AREA OF CONCERN PALP PALPABLE PAIN SCAR DUCT AT LEVEL PERIAREOLAR AREOLA US ULTRASOUND "
        "RIGHT-OF LEFT-OF POST-RT",
        "BEI VON-DER RECHTS-VON LINKS-VON",
        "A DROITE-DE GAUCHE-DE",
        "CUADRANTE LAS RADIO",
        "QUADRANTE AS",
    ),
}
