"""Patterns for the numbers in prose that can identify: dates, phones, records, postcodes and high ages."""

import re

UNITS = r"(?:[cmµu]m[23²³]?|m[lgs]|cc|k?g|kpa|m?hz|gy|db|mmhg|iu|units?|[cm]?m/s|percent|degrees?|o['’]?clock)\b|[%°]"
# A number that goes on, or that has a unit, is a measurement, a size or a clock position.
_NO_MEASUREMENT = rf"(?!\d|[.,:]\d| ?(?:{UNITS})| ?[x×] ?\d)"
_MONTH = (
    r"(?:jan(?:uary|uar|vier|eiro)?|feb(?:ruary|ruar|rero)?|f[ée]v(?:rier|ereiro)?|mar(?:ch|s|zo|ço)?|märz|apr(?:il)?"
    r"|avril|abr(?:il)?|ma(?:y|i|yo|io)|jun(?:e|i|io|ho)?|juin|jul(?:y|i|io|ho)?|juillet|aug(?:ust)?|août|agosto|enero"
    r"|sep(?:t|tember|tembre|tiembre)?|setembro|o[ck]t(?:ober|obre|ubre)?|outubro|nov(?:ember|embre|iembre|embro)?"
    r"|d[eé][cz](?:ember|embre|embro)?|diciembre)(?![^\W\d])"
)
# With no year beside it, "may" is far more often the verb.
_SURELY_MONTH = rf"(?!(?-i:may|MAY) (?!\d)[a-z]){_MONTH}"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th|er)?"
_YEAR = rf"(?:(?:19|20)\d\d(?!\d)|['’]?\d\d{_NO_MEASUREMENT})"
_GAP, _OF = r"[\s,./-]{0,3}", r"(?:of |de )?"
_LABEL_END = r"(?:\.?\s?(?:number|no|nr))?[\s.:#]{0,4}"

_DATES = [
    rf"(?<!\d)(?<!\d[.,:]){_DAY}{_GAP}{_OF}(?:{_MONTH}{_GAP}{_OF}{_YEAR}|{_SURELY_MONTH})",
    rf"\b{_MONTH}{_GAP}(?:the )?{_DAY}(?:[\s,./-]{{1,3}}{_YEAR}|{_NO_MEASUREMENT}\b)",
    rf"\b{_MONTH}{_GAP}{_OF}{_YEAR}",
    rf"(?<!\d)\d{{1,4}}(?:/\d\d?/|-\d\d?-|\.\d\d?\.)\d{{2,4}}(?! ?(?:{UNITS})|\d)",
    r"(?<!\d)(?:\d\d?(?:[./-] \d\d?[./-] | [/-] \d\d? [/-] |/)(?:19|20)\d\d|(?:19|20)\d\d[./-]\d\d?[./-]\d\d?)(?!\d)",
    r"\d{4}\s?[年년](?:\s?\d\d?\s?[月월日일]){0,2}|\d\d?\s?[月월]\s?\d\d?\s?[日일]",
    rf"\b(?:on|dated) (\d\d?/\d\d?){_NO_MEASUREMENT}",
    r"\b(?:dob|d\.o\.b|born|date of birth)(?: in| on)?[\s.:]{0,3}(\d{1,8}(?:[ ./-]\d{1,4}){0,2})",
]
_PHONES_AND_RECORDS = [
    rf"(?<![\w-])(?<!\d\.)(?=[\w-]*?\d{{5}})[\w-]++(?! ?(?:{UNITS}))",
    # Three groups of digits or more, or two that are no range of years and no decimal.
    rf"(?<!\d)(?<!\d[.,:])(?:\+\d{{1,3}}[ .-]?)?(?:\(\d{{1,5}}\)[ .-]?|\d[ -](?=\d{{3}}))?"
    rf"(?:\d{{2,5}}(?:[ -]\d{{2,6}}){{2,6}}+|\d{{2,4}}(?:\.\d{{2,4}}){{2,5}}+"
    rf"|(?!(?:19|20)\d\d[ -](?:19|20)\d\d)(?:\d{{3,5}}[ ./-]\d{{4,8}}|\d\d-\d{{4}})){_NO_MEASUREMENT}",
    rf"(?:\(\d{{2,5}}\) ?|\+(?=\d{{1,3}}[ -]?\(?\d{{1,4}}\)?[ -]?\d\d))\d(?:[ ()-]{{0,2}}\d){{3,14}}+{_NO_MEASUREMENT}",
    r"\b(?:tel|(?:tele)?phone|ph|call(?:ed|back)?(?: back| her| me| us)?(?: on| at)?|fax|mobile|cell|bleep|pager?"
    rf"|mrn|id|acc(?:ession)?){_LABEL_END}(\+?\d(?:[ .-]?\d){{2,14}}+){_NO_MEASUREMENT}",
    rf"\b(?:ext|extn|extension){_LABEL_END}(\d(?:-?\d){{1,6}}+){_NO_MEASUREMENT}",
    rf"(?<!\d )(?<![cm]m )\bx\d{{3,4}}{_NO_MEASUREMENT}",
]
_POSTAL = [
    r"\bp\.? ?o\.? box \d{1,6}",
    # British and Canadian postcodes. The British never end in CM or MM.
    r"(?-i:\b[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}\b|\b(?!T\dN)[A-Z]\d[A-Z] \d[A-Z]\d\b)",
]
_HIGH_AGES = [r"\b(?:9\d|1[01]\d)[ -]?(?:years?|yrs?|y[/.]?o)\b", r"\baged?:? (?:9\d|1[01]\d)\b"]

# Where a pattern has a group, only that is removed, and its label stays.
NUMBERS = [re.compile(pattern, re.IGNORECASE) for pattern in (*_DATES, *_PHONES_AND_RECORDS, *_POSTAL, *_HIGH_AGES)]
