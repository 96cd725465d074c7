"""psi-kltrace's tracks."""

import numpy as np
import pytest
from scenery import panning, texture
from support import records, refusal, stream

POINTS = np.array([[40.5, 30.5], [43, 33], [100.2, 60.7]], np.float32)


def clip(frames, **fields):
    return {"key": "a", "frames": frames, "points": POINTS, **fields}


def trace(*parts, options="--points-from points"):
    return records(f"psi-kltrace --device cpu --zooms 2 {options}", stdin=stream(*parts))


@pytest.mark.parametrize("step", [(0, 0), (7, -3), (-15, 9)])
def test_points_follow_a_pan(step):
    (out,) = trace(clip(panning(2, step)))
    assert (out["tracks"][:, 0] == POINTS).all() and out["visible"].all()
    assert np.linalg.norm(out["tracks"][:, 1] - POINTS - step, axis=1).max() < 0.8


def test_a_point_does_not_depend_on_its_neighbours_or_its_name():
    frames = panning(2, (4, 2))
    (together,) = trace(clip(frames))
    (alone,) = trace(clip(frames, key="b"), options="--point 43,33 --threads 1")
    assert (alone["tracks"][0] == together["tracks"][1]).all()


def test_parts_give_the_whole_clips_tracks():
    frames, options = panning(4, (3, 1)), "--point 50,40 --point 80,50,2"
    (whole,) = trace(clip(frames), options=options)
    first, second = trace(
        clip(frames[:2], start=0, last=False), clip(frames[1:], start=1, last=True), options=options
    )
    assert (np.concatenate([first["tracks"], second["tracks"][:, 1:]], 1) == whole["tracks"]).all()
    assert whole["visible"].tolist() == [[1, 1, 1, 1], [0, 0, 1, 1]]
    assert np.abs(whole["tracks"][:, 3] - [[59, 43], [83, 51]]).max() < 0.8


def test_a_still_point_does_not_drift():
    (out,) = trace(clip(panning(12, (0, 0))), options="--point 70,50")
    assert np.abs(out["tracks"][0] - (70, 50)).max() < 0.8


def test_a_covered_point_is_hidden_and_then_found_again():
    frames = panning(3, (2, 0))
    frames[1, 20:76, 44:100] = texture(56, 56, seed=5) // 4
    (out,) = trace(clip(frames), options="--point 70,48")
    assert out["visible"][0].tolist() == [1, 0, 1]
    assert np.abs(out["tracks"][0, 2] - (74, 48)).max() < 1


def test_a_point_that_leaves_is_not_visible():
    (out,) = trace(clip(panning(2, (12, 0))), options="--point 140,48")
    assert out["visible"][0].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("parts", "options", "cause"),
    [
        ([clip(panning(2, (0, 0)))], "--point 145,3", "outside the picture, which is 144 by 96"),
        ([clip(panning(2, (0, 0)))], "--point 5,5,2", "last frame is 1"),
        ([clip(panning(1, (0, 0)))], "--point 5,5", "two frames"),
        ([clip(panning(2, (0, 0)), last=False)], "--point 5,5", "ends before its last part"),
        ([clip(panning(2, (0, 0)), start=4)], "--point 5,5", "does not follow"),
        ([{"key": "a"}], "--point 5,5", "no field 'frames'"),
    ],
)
def test_refusals(parts, options, cause):
    assert cause in refusal(f"psi-kltrace --zooms 0 {options}", stdin=stream(*parts))
