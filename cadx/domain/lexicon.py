"""The BI-RADS ultrasound lexicon, as data by edition. A new edition is a new entry here and no change of schema."""

from dataclasses import dataclass
from enum import StrEnum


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


_IRREGULAR_MARGINS = ("indistinct", "angular", "microlobulated", "spiculated")
_FIFTH = (
    Descriptor("shape", "Shape", ("oval", "round", "irregular"), ("irregular",), required=True),
    Descriptor("orientation", "Orientation", ("parallel", "not parallel"), ("not parallel",), required=True),
    Descriptor(
        "margin",
        "Margin",
        ("circumscribed", "not circumscribed", *_IRREGULAR_MARGINS),
        ("not circumscribed", *_IRREGULAR_MARGINS),
        required=True,
        alone=("circumscribed", "not circumscribed"),
    ),
    Descriptor(
        "echo_pattern",
        "Echo pattern",
        ("anechoic", "hyperechoic", "complex cystic and solid", "hypoechoic", "isoechoic", "heterogeneous"),
        ("complex cystic and solid",),
        required=True,
    ),
    Descriptor(
        "posterior", "Posterior", ("none", "enhancement", "shadowing", "combined"), ("shadowing",), required=True
    ),
    Descriptor(
        "calcifications",
        "Calcifications",
        ("none", "in a mass", "outside a mass", "intraductal"),
        ("intraductal",),
        alone=("none",),
    ),
    Descriptor(
        "associated",
        "Associated",
        ("none", "architectural distortion", "duct changes", "skin thickening", "skin retraction", "edema"),
        ("architectural distortion", "skin retraction"),
        alone=("none",),
    ),
    Descriptor("vascularity", "Vascularity", ("absent", "internal", "vessels in rim")),
    Descriptor("elasticity", "Elasticity", ("soft", "intermediate", "hard"), ("hard",)),
    Descriptor(
        "special",
        "Special case",
        (
            "simple cyst",
            "clustered microcysts",
            "complicated cyst",
            "mass in or on skin",
            "foreign body or implant",
            "intramammary node",
            "axillary node",
            "vascular abnormality",
            "postsurgical fluid",
            "fat necrosis",
        ),
    ),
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

EDITION = "5"
LEXICONS = {
    "5": Lexicon(
        title="5th edition",
        kinds=(Kind.MASS, Kind.NODE),
        compositions=("homogeneous fat", "homogeneous fibroglandular", "heterogeneous"),
        descriptors={descriptor.name: descriptor for descriptor in (*_FIFTH, *_NODES)},
    )
}
LEXICON = LEXICONS[EDITION]
