"""Read the JSON files that commands are given."""

import json
from pathlib import Path
from typing import Any

from cadx.domain.errors import BadInputError


def read_object(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except UnicodeDecodeError:
        raise BadInputError(f"{path.name} is not Unicode text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"{path.name} is not valid JSON: {error}.") from None
    if not isinstance(content, dict):
        raise BadInputError(f"{path.name} must hold one JSON object, in braces.")
    return content


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of two categories under one name, JSON would silently keep the last."""
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f'"{name}" is given twice')
        fields[name] = value
    return fields
