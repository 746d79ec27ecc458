"""Plant a different marker in every attribute of a list, to be looked for in the output's bytes."""

import itertools
from datetime import date, timedelta

from pydicom import Dataset
from pydicom.datadict import dictionary_has_tag, dictionary_VR

# Without these the object is not readable at all.
_STRUCTURAL = {0x00080005, 0x00080016}


def plant(dataset, tags):
    """At top level, and again two sequences deep. For `left_in`."""
    numbers = itertools.count(1)
    nested, holder = Dataset(), Dataset()
    markers = _plant(dataset, tags, numbers) | _plant(nested, tags, numbers)
    holder.AnatomicRegionModifierSequence = [nested]
    dataset.AnatomicRegionSequence = [holder]
    return markers


def _plant(dataset, tags, numbers):
    markers = {}
    for tag in tags:
        if tag >> 16 < 8 or tag in _STRUCTURAL:
            continue
        vr, number = dictionary_VR(tag).split()[0] if dictionary_has_tag(tag) else "UN", next(numbers)
        # Within one year, so that no date shift moves one marker onto another.
        day = f"{date(2200, 1, 1) + timedelta(number % 360):%Y%m%d}"
        word = f"MARK{number:06}"
        marker = {"DA": day, "DT": day, "TM": f"235958.{number:06}", "UI": f"1.9.8.7.{10**6 + number}"}.get(vr, word)
        if vr == "SQ":
            value = [Dataset()]
            value[0].CodeMeaning = value[0].CodeValue = value[0].Manufacturer = word
        elif vr in ("OB", "OW", "UN"):
            value = word.encode()
        elif vr in ("DS", "IS"):
            value = marker = str(987_000_000 + number)
        elif vr in ("AS", "US", "UL", "SS", "SL", "FD", "FL", "AT", "OD", "OF", "OL", "OV", "SV", "UV", "NONE"):
            continue
        else:
            value = marker
        dataset.add_new(tag, vr, value)
        markers[marker, number] = tag, vr
    return markers


def left_in(content, markers):
    return {place for (marker, _), place in markers.items() if marker.encode() in content}
