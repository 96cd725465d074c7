"""psi-synth's rich scenes: exact ground truth, and pictures that are like photographs."""

import numpy as np
import pytest
from geometry import centres, rotation, sample, seen_after, warp_errors
from hypothesis import given, settings
from hypothesis import strategies as st
from support import records, run

SEEDS = st.integers(0, 2**64 - 1)
SOLID_KINDS = st.sampled_from(["room", "heap", "outdoors"])


@pytest.fixture(scope="module")
def scenes():
    return records("psi-synth --kind rich --count 100 --seed 11 --frames 3")


@pytest.fixture(scope="module")
def solids(scenes):
    return [scene for scene in scenes if scene["kind"] != "collage"]


def points_of(scene):
    """Each pixel's point in the first camera's axes."""
    focal, centre = np.split(scene["intrinsics"].astype(float), 2)
    depth = scene["truth.depth"][..., None]
    return np.concatenate([(centres(len(depth)) - centre) / focal * depth, depth], -1)


@pytest.mark.parametrize("kind", ["room", "heap", "outdoors", "collage"])
@pytest.mark.parametrize("step", [0, 1])
def test_flow_warps_each_frame_onto_the_one_before(scenes, kind, step):
    chosen = [scene for scene in scenes if scene["kind"] == kind]
    moved = np.stack([np.linalg.norm(s["truth.flow"][step], axis=-1) > 1 for s in chosen])
    seen = np.stack([s["truth.unoccluded"][step] == 1 for s in chosen])
    errors = {
        scale: np.stack([warp_errors(s, step, scale) for s in chosen])
        for scale in (0, 0.95, 1, 1.05)
    }
    means = {scale: error[moved & seen].mean() for scale, error in errors.items()}
    # Noise, moving shadows and the resampling of sharp edges leave some error.
    assert np.median(errors[1][moved & seen]) < 3
    assert means[1] < min(means[0] / 4, means[0.95], means[1.05])
    assert errors[1][~seen].mean() > 20


@settings(max_examples=15)
@given(SOLID_KINDS, SEEDS, st.integers(16, 70))
def test_depth_and_camera_give_the_flow_of_all_that_is_fixed(kind, seed, side):
    for scene in records("psi-synth --kind {} --count 4 --seed {} --size {}", kind, seed, side):
        fixed = ~scene["truth.segments"].any(0)
        error = seen_after(scene, 1) - centres(side) - scene["truth.flow"][0]
        assert np.abs(error[fixed]).max(initial=0) < 5e-3
        assert 0.3 < scene["truth.depth"].min() and scene["truth.depth"].max() < 50


@settings(max_examples=15)
@given(SEEDS, st.integers(16, 70))
def test_tracks_begin_at_the_points_and_follow_the_flow(seed, side):
    # At an odd multiple of 16 the points are centres of pixels, where flow is stated.
    side = side // 32 * 32 + 16
    for scene in records("psi-synth --kind rich --count 5 --seed {} --size {}", seed, side):
        points, tracks = scene["truth.points"], scene["truth.tracks"]
        x, y = points.astype(int).T
        assert scene["truth.segments"][range(len(points)), y, x].all()
        assert scene["truth.segments"].sum(0).max() <= 1
        assert tracks[:, 0] == pytest.approx(points, abs=1e-3)
        assert tracks[:, 1] - points == pytest.approx(scene["truth.flow"][0, y, x], abs=1e-2)
        assert np.array_equal(scene["truth.visible"][:, 1], scene["truth.unoccluded"][0, y, x])


def test_later_tracks_follow_later_flow(scenes):
    errors = []
    for scene in scenes:
        tracks = scene["truth.tracks"][scene["truth.visible"][:, 1] == 1]
        flow = sample(scene["truth.flow"][1], tracks[:, 1])
        errors += list(np.abs(tracks[:, 2] - tracks[:, 1] - flow).max(-1))
    assert len(errors) > 400 and np.percentile(errors, 75) < 0.02


def test_an_object_moves_as_stated_unless_it_bends(solids):
    errors = []
    for scene in solids:
        focal, centre = np.split(scene["intrinsics"], 2)
        points, camera = points_of(scene), scene["camera"][0]
        ends = centres(128) + scene["truth.flow"][0]
        for mask, motion in zip(scene["truth.segments"] == 1, scene["truth.motions"], strict=True):
            moved = points[mask] @ rotation(motion[3:]).T + motion[:3]
            seen = (moved - camera[:3]) @ rotation(camera[3:])
            errors.append(np.abs(seen[:, :2] / seen[:, 2:] * focal + centre - ends[mask]).max())
    assert 0.7 < np.mean(np.array(errors) < 0.01) < 0.95
    assert np.mean(np.array(errors) > 1) > 0.04


def test_what_is_stacked_is_carried(solids):
    along = []
    for scene in solids:
        motions = scene["truth.motions"]
        for motion, support in zip(motions, scene["truth.supports"], strict=True):
            if support >= 0 and np.abs(motions[support]).max() > 0.02:
                along.append(np.allclose(motion, motions[support], atol=1e-3))
    assert len(along) > 30 and np.mean(along) > 0.4


def test_cameras_stay_within_what_the_starter_can_state(solids):
    cameras = np.abs(np.concatenate([scene["camera"] for scene in solids]))
    assert cameras[:, :3].max() < 0.4 and cameras[:, 3:].max() < 0.08
    assert 0.3 < np.mean(cameras.max(1) > 1e-4) < 0.7


def test_contrast_and_detail_are_those_of_photographs(scenes):
    grey = np.stack([scene["frames"][0] for scene in scenes]).mean(-1)
    assert (grey.mean(), grey.std((1, 2)).mean()) == pytest.approx((111, 57), rel=0.15)
    steps = np.abs(np.diff(grey, axis=2))
    assert np.percentile(steps, [50, 90, 99]) == pytest.approx([2.3, 25, 82], rel=0.3)


def test_a_scene_is_the_same_however_it_is_asked_for(scenes):
    again = records("psi-synth --count 4 --seed 11 --kind room --threads 3 --frames 5 --speed 0.5")[
        3
    ]
    assert again["key"] == scenes[3]["key"] == "room-11-3"
    assert np.array_equal(again["frames"][0], scenes[3]["frames"][0])
    assert np.array_equal(again["truth.tracks"][:, ::2], scenes[3]["truth.tracks"])


def test_the_parts_of_a_long_clip_join_up():
    first, second = records("psi-synth --kind heap --size 16 --frames 260 --speed 0.02 --seed 1")
    assert np.array_equal(first["frames"][-1], second["frames"][0])
    assert np.array_equal(first["truth.tracks"][:, -1], second["truth.tracks"][:, 0])
    assert np.abs(second["truth.tracks"][:, 0] - first["truth.points"]).max() > 1


def test_motion_far_past_the_room_stays_a_valid_stream():
    text = run("psi-synth --kind rich --count 5 --size 16 --frames 100 --speed 10 | psi-dump")
    assert text.count(b"u8 [100,16,16,3]") == 5
