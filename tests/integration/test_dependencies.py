"""The source imports what pyproject.toml declares, no more and no less, and constraints.txt pins it."""

import ast
import sys
import tomllib
from functools import cache
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support.shared import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
EXTRAS = PROJECT["project"]["optional-dependencies"]
REQUIRED = PROJECT["project"]["dependencies"]
TRAINING = ("cadx/training", "models/networks")
LOADED_BY_OTHERS = {
    "psycopg": "SQLAlchemy's driver for PostgreSQL",
    "pyjpegls": "pydicom's decoder for JPEG-LS",
    "python-gdcm": "pydicom's decoder for lossless and 12-bit JPEG",
    "rapidocr": "cadx/imaging/ocr.py runs the models in its package",
    "tensorflow": "Keras's backend",
    "tf2onnx": "Keras exports ONNX with it",
}


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


@cache
def imports():
    """Each third-party distribution, with each file that imports it."""
    providers, found = metadata.packages_distributions(), set()
    for folder in PROJECT["tool"]["setuptools"]["package-dir"].values():
        for path in (ROOT / folder).rglob("*.py"):
            modules = []
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    modules += [alias.name for alias in node.names]
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    modules.append(node.module)
            for module in {name.partition(".")[0] for name in modules} - {"cadx", *sys.stdlib_module_names}:
                # An extra that is not installed goes by its module's name.
                found.add((canonicalize_name(providers.get(module, [module])[0]), path.relative_to(ROOT).as_posix()))
    return found


def test_every_import_is_declared_and_only_training_needs_its_extra():
    required, for_training = names(REQUIRED), names(REQUIRED + EXTRAS["train"])
    assert ("opencv-python-headless", "cadx/imaging/video.py") in imports()
    assert [
        (name, file)
        for name, file in imports()
        if name not in (for_training if file.startswith(TRAINING) else required)
    ] == []


def test_every_declared_package_is_used():
    declared = names(REQUIRED + EXTRAS["train"] + EXTRAS["postgres"])
    assert declared - {name for name, _ in imports()} <= LOADED_BY_OTHERS.keys() <= declared


def test_every_declared_package_is_pinned_within_its_bounds():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if line and not line.startswith("#"))
    for line in REQUIRED + [line for extra in EXTRAS.values() for line in extra]:
        wanted = Requirement(line)
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier, line
