import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cadx.domain.errors import ModelError
from cadx.models.analyser import Analyser
from cadx.models.card import SHIPPED, Model, outdated, version_of, write_card
from cadx.models.ensemble import MEMBER_NAMES
from cadx.models.odds import linear, sigmoid
from cadx.models.patches import EVIDENCE, MASK, as_patches
from cadx.models.runtime import Network, probe_input
from support.scans import analyser

TASKS = ("birads", "finder", "outline", "phog", "photo", "video")


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "models")


@pytest.mark.parametrize("name", MEMBER_NAMES)
def test_a_shipped_member_answers_the_probe_as_keras_did(name):
    ensemble = analyser().ensemble
    network = ensemble.networks[name]
    logits = linear(network.run(probe_input(network.size))[0].mean((0, 1, 2)), ensemble.heads[name])
    recorded = Model(SHIPPED, "birads").card["export"][name]["probe"]
    assert np.abs(recorded).max() > 0.5
    assert logits == pytest.approx(recorded, abs=0.25)


def test_the_shipped_outliner_answers_the_probe_as_keras_did():
    network = analyser().outliner.network
    (recorded,) = Model(SHIPPED, "outline").card["export"]["outline"]["probe"]
    assert recorded > 0.05
    assert sigmoid(network.run(probe_input(network.size))[0]).mean() == pytest.approx(recorded, abs=0.005)


@pytest.mark.parametrize("name", ["detector", "inspector", "generator"])
def test_a_shipped_photo_network_answers_the_probe_as_keras_did(name):
    model = Model(SHIPPED, "photo")
    network, recorded = Network(model.read(f"{name}.onnx"), 1), model.card["export"][name]["probe"]
    answer = network.run(probe_input(network.size))[0]
    assert answer.reshape(-1, len(recorded)).mean(0) == pytest.approx(
        recorded, rel=0.03, abs=0.1 * (name != "generator")
    )


def test_the_shipped_photo_specialist_answers_the_probe_as_keras_did():
    model = Model(SHIPPED, "photo")
    features = Network(model.read("specialist.onnx"), 1).run(probe_input(128))[0].mean((0, 1, 2))
    recorded = model.card["export"]["specialist"]["probe"][-1]
    assert linear(features, model.arrays("heads.npz")["specialist"]) == pytest.approx(recorded, abs=0.25)


def test_the_shipped_finder_answers_the_probe_as_keras_did():
    (answers,), _ = analyser().finder.network.run(as_patches(probe_input(126)[0, ..., 0])[None])
    mask, evidence = Model(SHIPPED, "finder").card["export"]["finder"]["probe"]
    assert mask > 0.05 and sigmoid(answers[:, MASK]).mean() == pytest.approx(mask, abs=0.005)
    assert answers[:, EVIDENCE].mean() == pytest.approx(evidence, abs=0.1)


@pytest.mark.parametrize(
    ("network", "commands"),
    [
        ("outline/outline.onnx", ["birads --keep-networks", "photo --keep-networks"]),
        ("finder/finder.onnx", ["birads --keep-networks", "photo --keep-networks", "video"]),
        ("birads/resnet50.onnx", ["photo"]),
        ("birads/densenet121.onnx", ["photo", "video"]),
    ],
)
def test_a_model_is_refused_beside_another_network_than_it_was_fitted_with(copy, network, commands):
    assert outdated(copy) == []
    task, name = network.split("/")
    card = Model(copy, task).card
    write_card(copy, {**card, "sha256": {**card["sha256"], name: "0"}})
    assert [re.search("`cadx train (.*)`", advice)[1] for advice in outdated(copy)] == commands
    part = {"birads": "calibrator", "photo": "cutter"}[commands[0].split()[0]]
    with pytest.raises(ModelError, match=f"another {network}"):
        getattr(Analyser(copy), part)


def test_a_model_is_refused_where_its_input_is_prepared_in_another_way(copy):
    write_card(copy, {**Model(copy, "finder").card, "input_version": 99})
    with pytest.raises(ModelError, match="prepares in another way"):
        Analyser(copy).load()


@pytest.mark.parametrize("task", TASKS)
def test_a_card_accounts_for_its_folder_and_credits_its_data(task):
    model = Model(SHIPPED, task)
    assert {path.name for path in model.folder.iterdir()} == {"card.json", *model.files()}
    assert set(model.card["data"]) - {"BUS-UCLM"} == {"BUS-BRA", "BrEaST"}
    assert all("CC BY 4.0" in source["credit"] for source in model.card["data"].values())
    assert model.card["figures"] and model.card["limits"]


def test_altered_or_missing_weights_are_refused(copy):
    weights = copy / "outline" / "outline.onnx"
    content = bytearray(weights.read_bytes())
    content[len(content) // 2] ^= 1
    weights.write_bytes(content)
    with pytest.raises(ModelError, match=r"outline\.onnx has been altered"):
        Analyser(copy).load()
    weights.unlink()
    with pytest.raises(ModelError, match=r"outline\.onnx is missing"):
        Analyser(copy).load()
    shutil.rmtree(copy / "outline")
    with pytest.raises(ModelError, match="no outline model"):
        Analyser(copy).load()


def test_a_hand_edited_threshold_is_refused(copy):
    path = copy / "birads" / "card.json"
    card = json.loads(path.read_bytes())
    card["settings"]["threshold"] = 0.9
    path.write_text(json.dumps(card))
    with pytest.raises(ModelError, match="altered"):
        version_of(copy)


def test_the_version_follows_what_decides_an_answer(copy):
    card = Model(copy, "birads").card
    write_card(copy, {**card, "figures": {}})
    assert version_of(copy) == analyser().version
    write_card(copy, {**card, "settings": {**card["settings"], "threshold": 0.5}})
    assert version_of(copy) != analyser().version


def test_threads_share_one_load():
    fresh = Analyser(threads=1)
    with ThreadPoolExecutor(4) as pool:
        assert len({id(outliner) for outliner in pool.map(lambda _: fresh.outliner, range(4))}) == 1


def test_serving_works_from_anywhere_and_imports_no_training_library(tmp_path):
    script = (
        "import sys; from cadx.models.analyser import Analyser; Analyser().load(); "
        "print([name for name in ('keras', 'tensorflow', 'onnx', 'sklearn') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == "[]"
