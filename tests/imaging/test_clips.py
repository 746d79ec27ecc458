"""Every frame of a video or a stack is there, in its true shape and under its own number."""

import struct

import cv2
import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from cadx.domain.errors import BadInputError
from cadx.imaging.files import open_picture
from cadx.imaging.picture import Squared
from support.samples import an_image, changed, compressed, picture_of

COUNT = 160


def numbered(number):
    """A frame that shows its number in binary."""
    return np.kron([[20 + 200 * (number >> bit & 1) for bit in range(8)]], np.ones((48, 16))).astype(np.uint8)


def number_on(frame):
    return sum(int(frame[24, 16 * bit + 8, 0] > 120) << bit for bit in range(8))


def with_box(mp4, path, edit):
    """Replace the content of the last box of a path, and mend the lengths of those around it."""
    data, starts = bytearray(mp4), [mp4.rindex(path[0]) - 4]
    for name in path[1:]:
        starts.append(mp4.index(name, starts[-1]) - 4)
    end = starts[-1] + struct.unpack_from(">I", data, starts[-1])[0]
    data[starts[-1] + 8 : end] = edit(mp4[starts[-1] + 8 : end])
    for start in starts:
        struct.pack_into(">I", data, start, struct.unpack_from(">I", data, start)[0] + len(data) - len(mp4))
    return bytes(data)


TABLES = [b"moov", b"trak", b"mdia", b"minf", b"stbl"]


@pytest.fixture(scope="module")
def mp4(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "steady.mp4"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 25, (128, 48), isColor=False)
    for number in range(COUNT):
        writer.write(numbered(number))
    writer.release()
    return path.read_bytes()


@pytest.mark.parametrize("paces", [(1, 1), (0.25, 1.75), (1.75, 0.25)])
def test_a_seek_finds_its_frame_whatever_the_rate(mp4, paces, tmp_path):
    def paced(table):
        (duration,) = struct.unpack_from(">I", table, 12)
        return struct.pack(">6I", 0, 2, COUNT // 2, int(duration * paces[0]), COUNT // 2, int(duration * paces[1]))

    (tmp_path / "a.mp4").write_bytes(with_box(mp4, [*TABLES, b"stts"], paced))
    with open_picture(tmp_path / "a.mp4") as video:
        wanted = [100, 20, COUNT - 1, COUNT - 1, 79, 81, 0, 140, 139, 5]
        assert (video.frames, [number_on(video.frame(index)) for index in wanted]) == (COUNT, wanted)


def test_a_videos_sample_aspect_ratio_gives_its_shape_inside_dicom_too(mp4, tmp_path):
    wide = with_box(mp4, [*TABLES, b"stsd", b"mp4v"], lambda own: own + struct.pack(">I4sII", 16, b"pasp", 3, 2))
    (tmp_path / "a.mp4").write_bytes(wide)
    with open_picture(tmp_path / "a.mp4") as video:
        assert Squared(video).frame(0).shape == (48, 192, 3)
    dataset = compressed(an_image(pixels=np.dstack([numbered(0)] * 3), frames=2), uid.MPEG4HP41, [wide])
    clip = picture_of(dataset)
    assert (clip.calibration.stretch, clip.frames, number_on(clip.frame(150))) == ((1.5, 1), COUNT, 150)
    with pytest.raises(BadInputError, match="swapped"):
        picture_of(changed(dataset, Rows=128, Columns=48))


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_a_picture_files_later_pages_are_frames(name, tmp_path):
    first, *others = (Image.fromarray(numbered(number)) for number in range(40))
    first.save(tmp_path / name, save_all=True, append_images=others, dpi=(100, 200))
    with open_picture(tmp_path / name) as stack:
        assert [number_on(stack.frame(index)) for index in (39, 0, 7)] == [39, 0, 7]
        assert (stack.frames, stack.calibration.stretch) == (40, pytest.approx((2, 1), abs=0.01))


def test_a_tiffs_preview_is_no_frame_and_pages_of_two_sizes_are_no_clip(tmp_path):
    page, small = Image.fromarray(numbered(1)), Image.new("L", (16, 8))
    page.save(tmp_path / "a.tif", save_all=True, append_images=[small])
    with pytest.raises(BadInputError, match="differ in size"), open_picture(tmp_path / "a.tif"):
        pass
    small.encoderinfo = {"tiffinfo": {254: 1}}
    page.save(tmp_path / "b.tif", save_all=True, append_images=[small])
    with open_picture(tmp_path / "b.tif") as still:
        assert still.frames == 1
