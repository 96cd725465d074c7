"""psi-synth: the ground truth must be true of the pictures."""

import hashlib
import platform

import numpy as np
import pytest
from geometry import centres, sample, seen_after, warp_errors
from hypothesis import given, settings
from hypothesis import strategies as st
from support import records, run


@pytest.fixture(scope="module")
def scenes():
    return records("psi-synth --count 100 --seed 11")


@pytest.fixture(scope="module")
def tabletops(scenes):
    return [scene for scene in scenes if scene["kind"] == "tabletop"]


def test_flow_warps_the_second_frame_onto_the_first(scenes):
    moved = np.stack([np.linalg.norm(s["truth.flow"][0], axis=-1) > 1 for s in scenes])
    seen = np.stack([s["truth.unoccluded"][0] == 1 for s in scenes])
    errors = np.stack([warp_errors(s) for s in scenes])
    assert errors[moved & seen].mean() < 2
    assert errors[~seen].mean() > 20
    assert np.stack([warp_errors(s, flow_scale=0) for s in scenes])[moved & seen].mean() > 10


def test_depth_and_camera_give_the_background_flow(tabletops):
    assert sum(scene["camera"][0, 3:].any() for scene in tabletops) > 5
    for scene in tabletops:
        background = ~scene["truth.segments"].any(0)
        error = seen_after(scene, 1) - centres(128) - scene["truth.flow"][0]
        assert np.abs(error[background]).max() < 2e-3


def test_later_cameras_and_flows_agree():
    for scene in records("psi-synth --count 15 --kind tabletop --frames 4 --speed 0.7"):
        assert scene["times"] == pytest.approx([0, 0.14, 0.28, 0.42])
        before, after = seen_after(scene, 2), seen_after(scene, 3)
        error = np.abs(sample(scene["truth.flow"][2], before) - (after - before)).max(-1)
        assert np.median(error[~scene["truth.segments"].any(0)]) < 2e-3
        assert np.median(warp_errors(scene, 2)) < 3


def test_statistics_are_those_the_starter_was_trained_on():
    scenes = records("psi-synth --count 2000 --size 16")
    tabletops = [scene for scene in scenes if scene["kind"] == "tabletop"]
    assert len(tabletops) == 1200
    moving = np.array([np.abs(scene["camera"][0]) > 1e-6 for scene in tabletops])
    assert moving.mean(0) == pytest.approx([0.5] * 3 + [0.2] * 3, abs=0.04)
    assert all(1.6 <= scene["intrinsics"][0] / 8 <= 2.4 for scene in tabletops)
    means = [
        np.mean([scene["frames"] for scene in scenes]),
        np.mean([np.linalg.norm(scene["truth.flow"], axis=-1) for scene in scenes]),
        np.mean([scene["truth.segments"].any(0) for scene in scenes]),
        np.mean([len(scene["truth.segments"]) for scene in scenes]),
    ]
    assert means == pytest.approx([120, 0.45, 0.288, 3.65], rel=0.08)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="others fuse multiplies with adds")
def test_the_plain_scenes_never_change():
    digest = hashlib.sha256()
    for scene in records("psi-synth --count 20 --frames 3"):
        for name, value in sorted(scene.items()):
            if isinstance(value, np.ndarray):
                digest.update(name.encode() + value.tobytes())
    assert digest.hexdigest()[:16] == "b6ab98a473f0126f"


def test_points_lie_in_the_best_covered_cell_of_their_masks(scenes):
    for scene in scenes:
        assert scene["truth.segments"].sum(0).max() <= 1
        for mask, (x, y) in zip(scene["truth.segments"], scene["truth.points"], strict=True):
            assert mask[int(y), int(x)] == 1
            cover = mask.reshape(16, 8, 16, 8).sum((1, 3))
            if x % 8 == y % 8 == 4:
                assert cover[int(y) // 8, int(x) // 8] == cover.max()
            else:
                assert not mask[4::8, 4::8][cover == cover.max()].any()


def test_of_full_cells_the_deepest_gets_the_point(scenes):
    cells = centres(16) * 8 + 0.5
    for scene in scenes[:20]:
        for mask, (x, y) in zip(scene["truth.segments"], scene["truth.points"], strict=True):
            full = mask.reshape(16, 8, 16, 8).all((1, 3))
            if full.any():
                outside = centres(130)[np.pad(mask, 1) == 0] - 1
                depths = np.linalg.norm(cells[full][:, None] - outside, axis=-1).min(1)
                own = np.linalg.norm(outside - (x + 0.5, y + 0.5), axis=-1).min()
                assert own > 0.9 * depths.max()


def test_objects_are_above_their_supports(tabletops):
    stacked = 0
    for scene in tabletops:
        tops = [mask.any(1).argmax() for mask in scene["truth.segments"]]
        for index, support in enumerate(scene["truth.supports"]):
            assert support in (-1, index - 1)
            stacked += support >= 0 and tops[index] <= tops[support]
    assert stacked > 0.8 * sum((scene["truth.supports"] >= 0).sum() for scene in tabletops) > 20


def test_a_scene_depends_on_its_key_alone(scenes):
    assert len({scene["key"] for scene in scenes}) == 100
    again = records("psi-synth --count 4 --seed 11 --kind tabletop --threads 3 --frames 3")[3]
    assert again["key"] == scenes[3]["key"] == "tabletop-11-3"
    assert np.array_equal(again["frames"][:2], scenes[3]["frames"])
    pictures = {scene["frames"].tobytes() for scene in scenes}
    for other in records("psi-synth --count 10 --seed 12"):
        assert other["frames"].tobytes() not in pictures


def test_a_long_clip_travels_in_parts_that_share_a_frame():
    first, second = records("psi-synth --kind tabletop --size 512 --frames 12 --speed 0.2")
    assert [(part["start"], part["last"]) for part in (first, second)] == [(0, False), (8, True)]
    assert sum(getattr(value, "nbytes", 0) for value in first.values()) < 32 << 20
    assert np.array_equal(first["frames"][-1], second["frames"][0])
    assert second["times"] == pytest.approx(np.arange(8, 12) * 0.04)
    assert set(first) - set(second) == {
        f"truth.{name}" for name in ("depth", "segments", "points", "supports", "motions")
    }


@settings(max_examples=15)
@given(st.integers(16, 70), st.integers(0, 2**64 - 1))
def test_any_size_and_seed(side, seed):
    for scene in records("psi-synth --count 3 --size {} --seed {}", side, seed):
        assert scene["frames"].shape == (2, side, side, 3)
        assert np.median(warp_errors(scene)) < 15
        for mask, (x, y) in zip(scene["truth.segments"], scene["truth.points"], strict=True):
            assert mask[int(y), int(x)] == 1


def test_motion_far_past_the_room_stays_a_valid_stream():
    text = run("psi-synth --count 5 --size 16 --frames 400 --speed 10 | psi-dump")
    assert text.count(b"u8 [400,16,16,3]") == 5


@given(st.integers(0, 2**32))
def test_slides_move_by_whole_patches_and_keep_their_pixels(seed):
    (scene,) = records("psi-synth --kind slides --size 64 --seed {}", seed)
    flow, seen = scene["truth.flow"][0], scene["truth.unoccluded"][0] > 0
    steps = np.rint(flow).astype(int)
    assert np.abs(flow - steps).max() < 1e-3 and set(np.unique(steps)) <= {-8, 0, 8}
    y, x = np.nonzero(seen)
    before, after = (
        scene["frames"][0][seen],
        scene["frames"][1][y + steps[seen][:, 1], x + steps[seen][:, 0]],
    )
    assert np.mean(np.abs(before.astype(int) - after) <= 1) > 0.9
