import json

import cv2
import numpy as np
import pytest

from cadx.domain.errors import CancelledError
from cadx.domain.progress import Progress
from cadx.domain.suggestion import VIDEO_NOT_VALIDATED
from cadx.imaging.wrapping import ultrasound_dataset
from cadx.models.frame_selection import entropy_matrix, responsible_frames
from cadx.models.tracking import Followed, Sighting, Track
from cadx.training.video.simulated_sweeps import Frames
from support.phantoms import BENIGN, CANCER, scan, tissue
from support.samples import a_study, saved
from support.scans import analyser, drifting, with_flow, write_video
from support.shared import shared


def by_brute_force(features, weights, most, least_gain):
    def fscore(frames):
        return sum(max(w, 0) * max((features[t][k] for t in frames), default=0) for k, w in enumerate(weights))

    chosen = []
    while len(chosen) < min(most, len(features)):
        best = max((t for t in range(len(features)) if t not in chosen), key=lambda t: fscore([*chosen, t]))
        if chosen and fscore([*chosen, best]) - fscore(chosen) <= least_gain * fscore(chosen):
            break
        chosen.append(best)
    return chosen


def test_the_selection_agrees_with_brute_force():
    rng = np.random.default_rng(0)
    for _ in range(500):
        frames, width, most = rng.integers(1, 8, 3)
        features, weights = rng.integers(0, 5, (frames, width)), rng.integers(-3, 4, width)
        least_gain = rng.choice([0, 0.125])
        matrix = entropy_matrix(features, weights)
        expected = by_brute_force(features.tolist(), weights.tolist(), most, least_gain)
        assert responsible_frames(matrix, most, least_gain) == expected
        assert responsible_frames(np.vstack([matrix, matrix]), most, least_gain) == expected


def analysed(frames):
    return analyser().analyse(Frames(frames), Progress())


def empty_like(grey, count):
    return drifting(cv2.resize(tissue(), grey.shape[::-1]), count)


def test_only_frames_with_the_lesion_vote_and_padding_or_replay_changes_nothing():
    grey, box = scan(CANCER)
    lesion = drifting(grey, 4)
    plain = analysed(lesion)
    padding = [*empty_like(grey, 3), np.zeros_like(grey), with_flow(grey, box)]
    padded = analysed([*padding, *lesion, *[lesion[-1]] * 20, *padding])
    assert [frame for frame, _ in padded.sweep.curve] == [5, 6, 7, 8]
    assert {*padded.sweep.key_frames, *padded.sweep.benign_frames, padded.sweep.largest_frame} <= {5, 6, 7, 8}
    assert [opinion.frame for opinion in padded.lesions] == list(padded.sweep.key_frames)
    assert (padded.kind, padded.category, padded.note) == ("clip", "4/5", VIDEO_NOT_VALIDATED)
    assert {(one.malignancy, one.category) for one in padded.lesions} == {(padded.malignancy, "4/5")}
    assert padded.malignancy == plain.malignancy > 0.5
    assert analysed(lesion * 2).malignancy == pytest.approx(plain.malignancy, abs=0.01)


def test_one_bad_frame_does_not_rule_but_a_lasting_cancer_is_not_averaged_away():
    cancer = scan(CANCER)[0]
    benign = drifting(cv2.resize(scan(BENIGN)[0], cancer.shape[::-1]), 9)
    assert analysed([*benign[:3], cancer, *benign[3:6]]).malignancy < 0.3
    both = analysed([*benign, *empty_like(cancer, 2), *drifting(cancer, 3)])
    assert both.category == "4/5" and both.malignancy > 0.5 and both.sweep.key_frames[0] >= 11


def test_clips_without_a_readable_lesion_say_why():
    grey, box = scan(CANCER)
    assert analysed(empty_like(grey, 4)).status == "no_lesion"
    assert "blank" in analysed([np.zeros_like(grey)] * 4).reason
    assert "Doppler" in analysed([with_flow(frame, box) for frame in drifting(grey, 4)]).reason


def test_a_frozen_clip_is_read_once():
    assert analysed([scan(CANCER)[0]] * 30).sweep.key_frames == (0,)


def test_a_clip_can_be_cancelled():
    progress = Progress(lambda _, done, total: done == 1 and progress.cancel())
    with pytest.raises(CancelledError):
        analyser().analyse(Frames(drifting(scan(CANCER)[0], 5)), progress)


def test_the_command_reads_dicom_and_mp4_clips_and_names_damaged_ones(cadx, tmp_path):
    frames = drifting(scan(CANCER)[0], 4)
    saved(ultrasound_dataset(frames, a_study(), frames_per_second=10), tmp_path / "a.dcm")
    whole = write_video(tmp_path / "b.mp4", frames).read_bytes()
    write_video(tmp_path / "c.mp4", frames[:1])
    (tmp_path / "d.mp4").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "e.mp4").touch()
    result = cadx("analyse", tmp_path, "--json")
    dicom, mp4, single, *damaged = map(json.loads, result.out.splitlines())
    for clip in (dicom, mp4):
        assert (clip["kind"], clip["category"], clip["note"]) == ("clip", "4/5", VIDEO_NOT_VALIDATED)
        assert clip["key_frames"] == [lesion["frame"] for lesion in clip["lesions"]] != []
    assert (single["status"], single["category"]) == ("ok", "4/5")
    assert [(each["status"], "damaged or empty" in each["reason"]) for each in damaged] == [("error", True)] * 2
    assert result.code == 1


def test_a_clip_needs_more_evidence_than_a_still_unless_the_probe_was_frozen():
    def voters(read, presences, frozen_on=False):
        track = Track([Sighting(n, None, 100, presence, None) for n, presence in enumerate(presences)], 0, frozen_on)
        return len(Followed([track], read).voters(13))

    assert [voters(30, [0.99]), voters(30, [0.9] * 4), voters(30, [0.99] * 3), voters(30, [0.9] * 8)] == [0, 0, 1, 1]
    assert voters(1, [0.9]) == voters(30, [0.9], frozen_on=True) == 1


def test_real_sweeps_with_no_lesion_rank_below_those_of_high_risk(cadx):
    files = [shared(f"data/clips/{kind}_{number}.mp4") for kind in ("no_lesion", "high_risk") for number in (1, 2)]
    figures = [json.loads(line)["malignancy"] or 0 for line in cadx("analyse", *files, "--json").out.splitlines()]
    assert max(figures[:2]) < min(figures[2:])


@pytest.mark.parametrize(("repeats", "frozen"), [(2, False), (8, True)])
def test_a_frame_that_is_merely_doubled_is_no_freeze(repeats, frozen):
    (track,) = analyser().follow(Frames([tissue(), *[scan(CANCER)[0]] * repeats]), Progress()).tracks
    assert track.frozen_on == frozen
