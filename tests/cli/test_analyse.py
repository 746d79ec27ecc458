import json
import shutil

import pytest

from cadx.app.analyse_files import Boxes, names_of
from cadx.domain.errors import BadInputError
from cadx.domain.geometry import Box
from cadx.imaging.picture import Still
from support.phantoms import BENIGN, CANCER, scan, scan_path
from support.scans import analyser


def records(result):
    return [json.loads(line) for line in result.out.splitlines()]


def test_each_input_gets_a_line_and_a_bad_one_does_not_stop_the_rest(cadx, tmp_path, private_home):
    (tmp_path / "a.png").write_text("not a picture")
    shutil.copy(scan_path(CANCER), tmp_path / "b.png")
    result = cadx("analyze", tmp_path, tmp_path / "gone.dcm", "--json")
    bad, good, gone = records(result)
    assert result.code == 1 and "a.png: This is not a DICOM" in result.err
    assert (bad["status"], bad["malignancy"], bad["lesions"], gone["status"]) == ("error", None, [], "error")
    assert (good["file"], good["kind"], good["status"], good["reason"]) == ("b.png", "image", "ok", None)
    (lesion,) = good["lesions"]
    assert {"box", "contour", "category", "probabilities", "malignancy", "descriptors"} <= set(lesion)
    assert list(lesion["members"]) == ["vgg16", "resnet50", "densenet121"]
    assert "heat" not in result.out
    assert not any(private_home.iterdir())


def test_boxes_come_from_a_table_that_lies_among_the_images(cadx, tmp_path):
    for name in "abc":
        shutil.copy(scan_path(CANCER), tmp_path / f"{name}.png")
    box = scan(CANCER)[1]
    table = tmp_path / "boxes.csv"
    table.write_text(f"File;X;Y;W;H\nA.PNG;{';'.join(map(str, box))}\nb.png;900;900;40;40\nc.png;1;2;wide;4\n")
    result = cadx("analyse", tmp_path, "--rois", table, "--combine", "vote", "--json")
    given, outside, unreadable = records(result)
    assert (given["lesions"][0]["box"], given["category"]) == (list(box), "4/5")
    assert "outside the image" in outside["reason"] and "row 4" in unreadable["reason"]
    assert result.code == 1


def test_files_of_one_name_never_share_a_box(tmp_path):
    files = [tmp_path / "anna" / "1.png", tmp_path / "bea" / "1.png"]
    assert list(names_of(files).values()) == ["anna/1.png", "bea/1.png"]
    table = tmp_path / "boxes.csv"
    table.write_text("file,x,y,w,h\nbea\\1.png,1,2,30,40\n")
    assert [Boxes(table, files).of(file) for file in files] == [[], [Box(1, 2, 30, 40)]]
    with pytest.raises(BadInputError, match="No row"):
        Boxes(table, files[:1])
    table.write_text("file,x,y,w,h\n1.png,1,2,30,40\n")
    with pytest.raises(BadInputError, match="fits 2 files"):
        Boxes(table, files).of(files[0])


def test_the_classical_method_gives_a_figure_and_no_category(cadx):
    cancer, benign = records(cadx("analyse", scan_path(CANCER), scan_path(BENIGN), "--method", "phog", "--json"))
    assert cancer["malignancy"] == analyser().classical(Still(scan(CANCER)[0]), 0) != benign["malignancy"]
    assert (cancer["status"], cancer["lesions"]) == ("ok", [])


def test_the_table_says_what_the_figure_means(cadx):
    result = cadx("analyse", scan_path(CANCER), "--roi", ",".join(map(str, scan(CANCER)[1])))
    assert result.code == 0 and "4/5" in result.out and "screening" in result.err


@pytest.mark.parametrize(
    "options",
    [("--roi", "1,2,3"), ("--roi", "1,2,3,nan"), ("--roi", "1,2,30,40", "--method", "phog"), ("--combine", "max")],
)
def test_wrong_usage_exits_with_2(cadx, options):
    assert cadx("analyse", "a.png", *options).code == 2


def test_a_missing_folder_of_models_is_an_error(cadx, tmp_path):
    result = cadx("analyse", scan_path(CANCER), "--models", tmp_path)
    assert result.code == 1 and "no outline model" in result.err
