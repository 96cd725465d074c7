"""psi-kltrace's tracks."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scenery import panning, texture
from support import ROOT, records, refusal, stream

POINTS = np.array([[40.5, 30.5], [43, 33], [100.2, 60.7]], np.float32)
TRACKERS = pytest.mark.parametrize("tool", ["psi-kltrace", "psi-flow"])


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


@cache
def from_the_middle(cuts):
    """Tracks of points in frames 0, 2 and 3 of five, when the clip is cut at those frames."""
    frames = panning(5, (3, 1))
    parts = [
        clip(frames[start : end + 1], start=start, last=end == 4, note=f"from {start}")
        for start, end in pairwise([0, *cuts, 4])
    ]
    out = trace(*parts, options="--zooms 1 --finest 0.3 -p 50,40 -p 80,50,2 -p 4,60,3")
    for part, answer in zip(parts, out, strict=True):
        assert answer["note"] == part["note"] and (answer["frames"] == part["frames"]).all()
    for before, after in pairwise(out):
        assert (before["tracks"][:, -1] == after["tracks"][:, 0]).all()
    return {
        name: np.concatenate([out[0][name], *(part[name][:, 1:] for part in out[1:])], 1)
        for name in ("tracks", "visible", "tracks.response")
    }


def test_a_point_is_tracked_both_ways_from_its_frame():
    out = from_the_middle(())
    truth = np.array([[[50, 40]], [[74, 48]]]) + np.arange(5)[:, None] * (3, 1)
    assert np.abs(out["tracks"][:2] - truth).max() < 0.8
    assert out["visible"].tolist() == [[1] * 5, [1] * 5, [0, 0, 1, 1, 1]]
    assert np.argwhere(np.isnan(out["tracks.response"])).tolist() == [[0, 0], [1, 2], [2, 3]]


@settings(max_examples=2)
@given(st.sets(st.integers(1, 3)))
@example({1, 2, 3})
def test_parts_give_the_whole_clips_tracks(cuts):
    np.testing.assert_equal(from_the_middle(tuple(sorted(cuts))), from_the_middle(()))


def test_waiting_parts_need_a_temporary_folder_and_leave_nothing_in_it(tmp_path):
    frames = panning(3, (1, 0))
    parts = stream(clip(frames[:2], start=0, last=False), clip(frames[1:], start=1, last=True))
    command = "TMPDIR={} psi-kltrace --zooms 0 -p 50,40,2"
    assert len(records(command, tmp_path, stdin=parts + parts)) == 4
    assert not list(tmp_path.iterdir())
    assert f"temporary file in {tmp_path}/none" in refusal(command, tmp_path / "none", stdin=parts)


def test_a_still_point_does_not_drift():
    (out,) = trace(clip(panning(12, (0, 0))), options="--point 70,50")
    assert np.abs(out["tracks"][0] - (70, 50)).max() < 0.8


def test_a_covered_point_is_hidden_and_then_found_again():
    frames = panning(3, (2, 0))
    frames[1, 20:76, 44:100] = texture(56, 56, seed=5) // 4
    (out,) = trace(clip(frames), options="--point 70,48")
    assert out["visible"][0].tolist() == [1, 0, 1]
    assert np.abs(out["tracks"][0, 2] - (74, 48)).max() < 1


def passing_bar():
    """A pan that turns a corner while a pale bar covers 70,48 in frames 2 to 4; and that track."""
    moves = np.array([(0, 0), (2, 0), (4, 0), (4, 3), (4, 6), (4, 9), (4, 12)])
    frames = np.stack([panning(2, move)[1] // 2 for move in moves])
    for t, frame in enumerate(frames):
        frame[:, 92 - 12 * t : 128 - 12 * t] = 200 + texture(96, 36, seed=5) // 5
    return frames, moves + (70, 48)


@TRACKERS
def test_a_covered_point_moves_with_its_surface_and_outlasts_patience(tool):
    frames, truth = passing_bar()
    (out,) = records(f"{tool} -p 70,48 --patience 1", stdin=stream(clip(frames)))
    assert out["visible"][0].tolist() == [1, 1, 0, 0, 0, 1, 1]
    errors = np.linalg.norm(out["tracks"][0] - truth, axis=1)
    assert errors.max() < 2 and errors[-1] < 0.8


def flags(tool, frames, options):
    (out,) = records(f"{tool} --zooms 1 --finest 0.4 {options}", stdin=stream(clip(frames)))
    return out["visible"].tolist()


def elsewhere(count, seed):
    return np.stack([texture(96, 144, seed)] * count)


@TRACKERS
def test_a_track_ends_at_the_cuts_before_and_after_it(tool):
    frames = np.concatenate([elsewhere(12, 1), panning(2, (3, 1)), elsewhere(12, 2)])
    assert flags(tool, frames, "-p 70,48,12") == [[0] * 12 + [1, 1] + [0] * 12]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda frames: frames // 4,
        lambda frames: np.pad(frames, ((0, 0), (24, 24), (0, 0), (0, 0))),
        lambda frames: np.pad(frames, ((0, 0), (0, 0), (50, 50), (0, 0))),
    ],
    ids=["dark", "letterbox", "pillarbox"],
)
def test_a_cut_hides_a_point_whose_own_surroundings_stay(spoil):
    frames = np.concatenate([elsewhere(1, 1), elsewhere(3, 2)])
    frames[:, 38:58, 60:80] = frames[0, 38:58, 60:80]
    frames = spoil(frames)
    point = f"-p {frames.shape[2] // 2},{frames.shape[1] // 2}"
    assert flags("psi-flow", frames, point) == [[1, 0, 0, 0]]


@TRACKERS
def test_a_track_resumes_after_a_flash(tool):
    frames = panning(4, (2, 1))
    frames[1:3] = 255
    assert flags(tool, frames, "-p 70,48") == [[1, 0, 0, 1]]


def test_a_thing_that_covers_much_of_the_picture_is_no_cut():
    frames = panning(2, (2, 1))
    frames[1, :, :56] = 20
    assert flags("psi-flow", frames, "-p 110,48") == [[1, 1]]


def test_a_point_stays_hidden_for_as_long_as_it_is_covered():
    frames = panning(6, (0, 0)) // 2
    frames[2:, 8:88, 30:110] = 200 + texture(80, 80, seed=5) // 5
    assert flags("psi-flow", frames, "-p 70,48 --patience 0") == [[1, 1, 0, 0, 0, 0]]


def test_a_point_on_a_changing_surface_is_visible_without_a_match():
    """The light flickers, so no template lasts; then the point brightens past any match."""
    frames = panning(6, (0, 0)) // 2
    frames[1::2] += 10
    frames[3:, 36:60, 58:82] += 60
    assert flags("psi-flow", frames, "-p 70,48")[0][-2:] == [1, 1]


@settings(max_examples=4)
@given(st.integers(1, 24), st.integers(1, 300), st.integers(0, 2), st.integers(0, 1))
@example(1, 1, 2, 0)
def test_unrelated_frames_give_finite_tracks_that_are_visible_only_inside(
    height, width, zooms, patience
):
    frames = np.stack([texture(height, width, seed) for seed in range(4)])
    options = f"--zooms {zooms} --patience {patience} -p 0,0 -p {width},{height},3"
    (out,) = trace(clip(frames), options=options)
    assert np.isfinite(out["tracks"]).all()
    seen = out["tracks"][out["visible"] > 0]
    assert len(seen) >= 2 and (seen >= 0).all() and (seen <= (width, height)).all()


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


def test_weak_responses_give_no_label_and_the_rest_are_better():
    command = "psi-synth --kind slides --size 64 --seed 3 | psi-kltrace -m {} --flow --sparse 1"
    command += " --reveal 0.45 --sigma 8 --amplitude 0.12 --least-response {}"
    model = ROOT / "tests/fixtures/slides-control.safetensors"
    (every,), (kept,) = (records(command, model, least) for least in (0, 1))
    traced, known = (np.isfinite(record["flow"][..., 0]) for record in (every, kept))
    errors = np.linalg.norm(every["flow"] - every["truth.flow"], axis=-1)
    assert (kept["flow"][known] == every["flow"][known]).all() and 0 < known.sum() < traced.sum()
    assert errors[known].mean() < errors[traced & ~known].mean()


@pytest.mark.parametrize("tool", ["psi-kltrace", "psi-flow"])
def test_the_model_alone_follows_a_pan(tool):
    (scene,) = records("psi-synth --kind collage --size 160 --seed 2")
    frames = np.stack([scene["frames"][0, :96, 6 * t : 6 * t + 96] for t in range(4)])
    (record,) = records(f"{tool} --plain -p 60,50", stdin=stream({"key": "a", "frames": frames}))
    assert np.abs(record["tracks"][0] - [(60 - 6 * t, 50) for t in range(4)]).max() < 2
    assert record["visible"][0].all()
