"""The BI-RADS ultrasound lexicon, as data by edition. A new edition is a new entry in LEXICONS and nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from cadx.domain.categories import Category

Terms = dict[str, tuple[str, ...]]


class Kind(StrEnum):
    MASS = "mass"
    NON_MASS = "non-mass"
    NODE = "node"


@dataclass(frozen=True)
class Descriptor:
    """One descriptor of the lexicon, and the values that it takes.

    A field that a lesion lacks was not assessed. Absence is a value of its own.
    """

    name: str
    label: str
    values: tuple[str, ...]
    suspicious: tuple[str, ...] = ()
    required: bool = False
    # Where several values can hold at once, these are the ones that stand alone.
    alone: tuple[str, ...] | None = None
    # The kinds of lesion that it describes.
    kinds: tuple[Kind, ...] = (Kind.MASS,)
    # For a value that is a diagnosis, the categories that go with it.
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Another edition's values, each with the one that stands for it here.
    replaces: Mapping[str, str] = field(default_factory=dict)
    # A study descriptor that is asked only with this overall category.
    only_with: Category | None = None

    def allows(self, chosen: tuple[str, ...]) -> bool:
        if not chosen or len(set(chosen)) < len(chosen) or not set(chosen) <= set(self.values):
            return False
        return len(chosen) == 1 or (self.alone is not None and not set(chosen) & set(self.alone))


@dataclass(frozen=True)
class Lexicon:
    title: str
    kinds: tuple[Kind, ...]
    compositions: tuple[str, ...]
    descriptors: dict[str, Descriptor]
    # What describes the whole study, beside its composition.
    study_descriptors: tuple[Descriptor, ...] = ()

    def of(self, kind: Kind) -> list[Descriptor]:
        return [descriptor for descriptor in self.descriptors.values() if kind in descriptor.kinds]

    def of_study(self, overall: Category | None) -> list[Descriptor]:
        return [descriptor for descriptor in self.study_descriptors if descriptor.only_with in (None, overall)]

    def translated(self, kind: Kind, terms: Terms) -> Terms:
        """Put terms into this edition's words, and leave out those that it lacks for this kind of lesion."""
        known = {descriptor.name: descriptor for descriptor in self.of(kind)}
        own = {}
        for name, values in terms.items():
            if descriptor := known.get(name):
                renamed = (descriptor.replaces.get(value, value) for value in values)
                own[name] = tuple(dict.fromkeys(value for value in renamed if value in descriptor.values))
        return {name: values for name, values in own.items() if values}


def _by_name(*descriptors: Descriptor) -> dict[str, Descriptor]:
    return {descriptor.name: descriptor for descriptor in descriptors}


# Nodes were special cases before they were a kind of lesion. Each is given with its station.
NODE_CASES = {"intramammary node": "intramammary", "axillary node": "axillary"}

_LESIONS = (Kind.MASS, Kind.NON_MASS)
_COMPOSITIONS = ("homogeneous fat", "homogeneous fibroglandular", "heterogeneous")
_IRREGULAR_MARGINS = ("indistinct", "angular", "microlobulated", "spiculated")
_MOSTLY_BENIGN = ("0", "2", "3", "4", "4A")

_SHAPE = Descriptor("shape", "Shape", ("oval", "round", "irregular"), ("irregular",), required=True)
_ORIENTATION = Descriptor("orientation", "Orientation", ("parallel", "not parallel"), ("not parallel",), required=True)
_MARGIN = Descriptor(
    "margin",
    "Margin",
    ("circumscribed", "not circumscribed", *_IRREGULAR_MARGINS),
    ("not circumscribed", *_IRREGULAR_MARGINS),
    required=True,
    alone=("circumscribed", "not circumscribed"),
)
_ECHO_PATTERN = Descriptor(
    "echo_pattern",
    "Echo pattern",
    ("anechoic", "hyperechoic", "complex cystic and solid", "hypoechoic", "isoechoic", "heterogeneous"),
    ("complex cystic and solid",),
    required=True,
    kinds=_LESIONS,
    replaces={"mixed solid and cystic": "complex cystic and solid"},
)
_POSTERIOR = Descriptor(
    "posterior",
    "Posterior",
    ("none", "enhancement", "shadowing", "combined"),
    ("shadowing",),
    required=True,
    kinds=_LESIONS,
)
_CALCIFICATIONS = Descriptor(
    "calcifications",
    "Calcifications",
    ("none", "in a mass", "outside a mass", "intraductal"),
    ("intraductal",),
    alone=("none",),
    kinds=_LESIONS,
)
_ASSOCIATED = (
    Descriptor(
        "associated",
        "Associated",
        ("none", "architectural distortion", "duct changes", "skin thickening", "skin retraction", "edema"),
        ("architectural distortion", "skin retraction"),
        alone=("none",),
        kinds=_LESIONS,
    ),
    Descriptor("vascularity", "Vascularity", ("absent", "internal", "vessels in rim"), kinds=tuple(Kind)),
    Descriptor("elasticity", "Elasticity", ("soft", "intermediate", "hard"), ("hard",), kinds=_LESIONS),
)
_SPECIAL = Descriptor(
    "special",
    "Special case",
    (
        "simple cyst",
        "clustered microcysts",
        "complicated cyst",
        "mass in or on skin",
        "foreign body or implant",
        *NODE_CASES,
        "vascular abnormality",
        "postsurgical fluid",
        "fat necrosis",
    ),
    categories={
        "simple cyst": ("2",),
        "foreign body or implant": ("0", "2", "3"),
        **dict.fromkeys(
            ("clustered microcysts", "complicated cyst", "vascular abnormality", "postsurgical fluid", "fat necrosis"),
            _MOSTLY_BENIGN,
        ),
    },
)
_NODES = (
    Descriptor(
        "station",
        "Station",
        (
            "intramammary",
            "axillary",
            "axillary level I",
            "axillary level II",
            "axillary level III",
            "internal mammary",
            "supraclavicular",
        ),
        required=True,
        kinds=(Kind.NODE,),
    ),
    Descriptor("cortex", "Cortex", ("uniform", "focal"), ("focal",), kinds=(Kind.NODE,)),
    Descriptor("hilum", "Hilum", ("present", "compressed", "absent"), ("compressed", "absent"), kinds=(Kind.NODE,)),
)

# The edition of a report or a workspace that names none.
EDITION = "5"
LEXICONS = {
    "5": Lexicon(
        title="5th edition",
        kinds=(Kind.MASS, Kind.NODE),
        compositions=_COMPOSITIONS,
        descriptors=_by_name(
            _SHAPE, _ORIENTATION, _MARGIN, _ECHO_PATTERN, _POSTERIOR, _CALCIFICATIONS, *_ASSOCIATED, _SPECIAL, *_NODES
        ),
    ),
    "2025": Lexicon(
        title="v2025",
        kinds=(Kind.MASS, Kind.NON_MASS, Kind.NODE),
        compositions=_COMPOSITIONS,
        descriptors=_by_name(
            replace(_SHAPE, values=("oval", "round", "lobulated", "irregular")),
            _ORIENTATION,
            _MARGIN,
            Descriptor(
                "distribution",
                "Distribution",
                ("focal", "linear", "segmental", "regional"),
                ("linear", "segmental"),
                required=True,
                kinds=(Kind.NON_MASS,),
            ),
            replace(
                _ECHO_PATTERN,
                values=("anechoic", "hyperechoic", "mixed solid and cystic", *_ECHO_PATTERN.values[3:]),
                suspicious=("mixed solid and cystic",),
                replaces={"complex cystic and solid": "mixed solid and cystic"},
            ),
            replace(_POSTERIOR, values=("none", "enhancement", "shadowing"), replaces={"combined": "shadowing"}),
            Descriptor(
                "periphery", "Periphery", ("none", "echogenic pseudocapsule", "echogenic rind"), ("echogenic rind",)
            ),
            replace(
                _CALCIFICATIONS,
                values=("none", "macrocalcifications", "microcalcifications", *_CALCIFICATIONS.values[1:]),
                suspicious=("microcalcifications", "intraductal"),
            ),
            *_ASSOCIATED,
            Descriptor(
                "layer",
                "Tissue layer",
                ("skin", "subcutaneous fat", "fibroglandular tissue", "retromammary fat", "chest wall"),
                kinds=_LESIONS,
            ),
            replace(
                _SPECIAL,
                values=(
                    *(case for case in _SPECIAL.values if case not in NODE_CASES),
                    "abscess",
                    "post-traumatic change",
                ),
                categories={**_SPECIAL.categories, "abscess": _MOSTLY_BENIGN, "post-traumatic change": _MOSTLY_BENIGN},
            ),
            *_NODES,
        ),
        study_descriptors=(
            Descriptor("glandular_component", "Glandular tissue component", ("minimal", "mild", "moderate", "marked")),
            Descriptor(
                "needs",
                "Category 0 needs",
                ("more imaging", "prior studies"),
                required=True,
                alone=(),
                only_with=Category.INCOMPLETE,
            ),
        ),
    ),
}
