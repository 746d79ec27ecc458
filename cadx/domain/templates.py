"""The findings that a reader enters at a stroke, and a site's own phrases and templates."""

from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from cadx.domain.categories import Category, Management
from cadx.domain.errors import BadInputError
from cadx.domain.lesion import Lesion
from cadx.domain.lexicon import LEXICONS, Kind, Terms
from cadx.domain.report import Report
from cadx.domain.value import Value

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
Words = Annotated[str, StringConstraints(strip_whitespace=True, max_length=5000)]


class Template(Value):
    """With descriptors it describes one lesion. With text alone it is a benign finding of the whole study."""

    name: Name
    text: Words = ""
    kind: Kind = Kind.MASS
    descriptors: Terms = {}
    category: Category | None = None

    @model_validator(mode="after")
    def _can_be_used(self) -> Self:
        if not self.of_lesion and not (self.text and self.category in (None, Category.BENIGN)):
            raise ValueError("a template needs descriptors, or else text and no category but 2")
        faults = []
        for edition in LEXICONS:
            try:
                Report.parse({"edition": edition, "lesions": [{"kind": self.kind, "descriptors": self.descriptors}]})
            except BadInputError as fault:
                faults.append(str(fault).removeprefix("Report: "))
        if len(faults) == len(LEXICONS):
            raise ValueError(faults[-1])
        return self

    @property
    def of_lesion(self) -> bool:
        return bool(self.descriptors)

    def fill(self, lesion: Lesion) -> Lesion:
        """Describe a lesion. The AI's terms give way, and nothing that the reader said does."""
        if not self.of_lesion:
            raise BadInputError(f'"{self.name}" describes the whole study, not one lesion.')
        own = {name: values for name, values in lesion.descriptors.items() if name not in lesion.accepted}
        # One template may take another's place.
        if any(own == template.descriptors for template in BUILT_IN):
            own = {}
        if objection := self._objection(lesion.but(descriptors=own)):
            raise BadInputError(f'This lesion {objection}, so it was not changed to "{self.name}".')
        return lesion.but(
            kind=self.kind,
            descriptors={**own, **self.descriptors},
            accepted=[name for name in lesion.accepted if name == "size"],
            category=self.category or lesion.category,
            management=None if self.category else lesion.management,
            note=_joined(lesion.note, self.text),
        )

    def add_to(self, report: Report) -> Report:
        """Add a benign finding of the whole study. It makes a normal study category 2, and changes no other."""
        if self.of_lesion:
            raise BadInputError(f'"{self.name}" describes one lesion, not the whole study.')
        report = report.but(benign_findings=_joined(report.benign_findings, self.text))
        if report.lesions or report.category is Category.INCOMPLETE:
            return report
        return report.but(category=Category.BENIGN)

    def apply_to(self, report: Report) -> Report:
        """Apply it to the study, or to the last lesion, which is added if there is none."""
        if not self.of_lesion:
            return self.add_to(report)
        last = report.lesions[-1] if report.lesions else Lesion()
        return report.with_lesion(max(0, len(report.lesions) - 1), self.fill(last))

    def _objection(self, lesion: Lesion) -> str | None:
        if lesion.category and lesion.category.suspicious_or_proven and self.category not in (None, lesion.category):
            return f"is category {lesion.category}"
        if lesion.management is Management.BIOPSY and self.category and not self.category.suspicious:
            return "has a biopsy advised"
        if lesion.kind is not self.kind and (lesion.descriptors or lesion.cortex_mm):
            return f"is described as a {lesion.kind}"
        against = [
            f"{name.replace('_', ' ')} {' and '.join(values)}"
            for name, values in lesion.descriptors.items()
            if self.descriptors.get(name, None if name == "special" else values) != values
        ]
        if self.category and self.category.reassuring:
            against = against or [term for lexicon in LEXICONS.values() for term in lesion.suspicious_terms(lexicon)]
        return f"is already described ({', '.join(dict.fromkeys(against))})" if against else None


class Phrasebook(Value):
    """A site's own words: phrases to insert into a text, by name, and templates."""

    phrases: dict[Name, Annotated[Words, Field(min_length=1)]] = Field(default={}, max_length=500)
    templates: tuple[Template, ...] = Field(default=(), max_length=200)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [template.name.casefold() for template in self.templates]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f'two templates are called "{twice[0]}"')
        return self

    @property
    def offered(self) -> list[Template]:
        """The built-in templates and the site's, which replace any of the same name."""
        return list({template.name.casefold(): template for template in (*BUILT_IN, *self.templates)}.values())

    def template(self, name: str) -> Template:
        for template in self.offered:
            if template.name.casefold() == name.strip().casefold():
                return template
        raise BadInputError(f'There is no template "{name}". Choose from: {", ".join(t.name for t in self.offered)}.')


def _joined(text: str, more: str) -> str:
    return text if more in text else f"{text.rstrip()} {more}".strip()


_SMOOTH_OVAL: Terms = {"shape": ("oval",), "orientation": ("parallel",), "margin": ("circumscribed",)}
_SIMPLE_CYST = Template(
    name="simple cyst",
    descriptors=_SMOOTH_OVAL
    | {"echo_pattern": ("anechoic",), "posterior": ("enhancement",), "special": ("simple cyst",)},
    category=Category.BENIGN,
)
_FIBROADENOMA = Template(
    name="fibroadenoma",
    descriptors=_SMOOTH_OVAL | {"echo_pattern": ("hypoechoic",), "posterior": ("none",)},
    category=Category.PROBABLY_BENIGN,
)
BUILT_IN = (
    _SIMPLE_CYST,
    _FIBROADENOMA,
    Template(name="multiple cysts", text="There are multiple simple cysts."),
    Template(name="implants", text="Breast implants are in place, with no sonographic sign of rupture."),
)
simple_cyst, fibroadenoma = _SIMPLE_CYST.fill, _FIBROADENOMA.fill


def normal(report: Report) -> Report:
    """Assess a study with no lesion: negative, or benign if it has benign findings."""
    if report.lesions:
        raise BadInputError("This report has a lesion. Remove it before calling the study normal.")
    return report.but(
        category=Category.BENIGN if report.benign_findings.strip() else Category.NEGATIVE, management=None
    )
