"""The lists of what may stay, which are shipped as text files beside this one."""

import re
from functools import cache
from importlib.resources import files

# Flags, template numbers and the like. A longer number could be anyone's.
_SHORT_NUMBER = re.compile(r"[0-9]{1,4}")


@cache
def word_list(name: str) -> frozenset[str]:
    lines = files("cadx.deid").joinpath(f"{name}.txt").read_text("ascii").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


def is_technical(value: str) -> bool:
    """Tell whether a value is made only of listed terms, with at most one short number."""
    terms = word_list("terms")
    others = [word for word in re.findall(r"[^\W_]+", value.upper()) if word not in terms]
    return value in terms or not others or (len(others) == 1 and bool(_SHORT_NUMBER.fullmatch(others[0])))
