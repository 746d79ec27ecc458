import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cadx.domain.errors import ModelError
from cadx.models.analyser import Analyser
from cadx.models.card import SHIPPED, Model, version_of, write_card
from cadx.models.ensemble import MEMBER_NAMES
from cadx.models.odds import linear, sigmoid
from cadx.models.photos.rater import Rater
from cadx.models.runtime import Network, probe_input
from cadx.models.sweep import SweepReader
from support.scans import analyser

TASKS = ("birads", "outline", "phog", "photo", "video")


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


def test_the_photo_classifier_is_refused_on_another_trunk(copy):
    card = Model(copy, "birads").card
    write_card(copy, {**card, "sha256": {**card["sha256"], "resnet50.onnx": "0"}})
    with pytest.raises(ModelError, match="cadx train photo"):
        Rater(Model(copy, "photo"), analyser().outliner, analyser().ensemble)


@pytest.mark.parametrize("task", TASKS)
def test_a_card_accounts_for_its_folder_and_credits_its_data(task):
    model = Model(SHIPPED, task)
    assert {path.name for path in model.folder.iterdir()} == {"card.json", *model.files()}
    assert set(model.card["data"]) == {"BUS-BRA", "BrEaST"}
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


def test_a_forest_is_refused_on_another_trunk(copy):
    card = Model(copy, "birads").card
    write_card(copy, {**card, "sha256": {**card["sha256"], "densenet121.onnx": "0"}})
    with pytest.raises(ModelError, match="cadx train video"):
        SweepReader(Model(copy, "video"))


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
