"""What a user installs is whole, runs outside the checkout, and brings no GPL code."""

import json
import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from support.shared import ROOT

FOLDERS = ("cadx", "ui", "dicom_services", "deid", "models", "reports")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_the_wheel_built_from_a_git_url_is_whole_and_runs_the_demo(tmp_path, private_home):
    site = tmp_path / "site"
    options = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir", "--no-compile", "--target", site)
    run(sys.executable, "-m", "pip", "install", *options, f"git+{ROOT.as_uri()}")
    tracked = run("git", "ls-tree", "-r", "--name-only", "HEAD", *FOLDERS, cwd=ROOT).split()
    assert any(name.endswith(".onnx") for name in tracked)
    assert [name for name in tracked if not (site / "cadx" / name.removeprefix("cadx/")).exists()] == []
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"bin", "cadx"}

    # Without `site`, the editable install's import hook cannot stand in for a file that the wheel lacks.
    search = os.pathsep.join([str(site), *(path for path in sys.path if path.endswith("site-packages"))])
    bare = {
        name: value
        for name, value in os.environ.items()
        if name not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    }
    demo = (site / "bin" / "cadx", "demo", "--studies", "1", "--json")
    rows = json.loads(run(sys.executable, "-S", *demo, cwd=tmp_path, env={**bare, "PYTHONPATH": search}))
    assert len(rows) == 1
    assert all(row["report"].startswith("signed") for row in rows)
    assert {row["ai_on_the_boxes"] for row in rows if row["report"].endswith("5")} == {"4/5"}
    assert not Path(os.environ["CADX_WORKSPACE"]).exists()


def installed_with(name, seen):
    for requirement in map(Requirement, metadata.requires(name) or ()):
        if requirement.name not in seen and (not requirement.marker or requirement.marker.evaluate({"extra": ""})):
            seen.add(requirement.name)
            installed_with(requirement.name, seen)
    return seen


def test_no_dependency_is_offered_under_the_gpl_alone():
    names = installed_with("cadx", set())
    assert "pydicom" in names
    for name in names:
        about = metadata.metadata(name)
        stated = [line for line in about.get_all("Classifier", []) if line.startswith("License ::")]
        offered = re.split(
            r" OR |\n", about["License-Expression"] or "\n".join(stated) or (about["License"] or "")[:200]
        )
        assert not all(re.search(r"(?<!L)GPL|GNU (Affero )?General", licence) for licence in offered), name


def test_retrieving_imports_no_picture_library_or_network():
    loaded = set(run(sys.executable, "-c", "import sys, cadx.app.studies.archives; print(*sys.modules)").split())
    assert "pynetdicom" in loaded
    assert not loaded & {"PySide6", "onnxruntime", "cv2", "scipy"}


def test_help_imports_nothing_heavy():
    script = "import sys, cadx.cli; cadx.cli.build(); print(*sys.modules)"
    loaded = set(run(sys.executable, "-c", script).split())
    assert "typer" in loaded
    assert not loaded & {"numpy", "pydicom", "sqlalchemy", "PySide6", "onnxruntime", "cv2"}
