"""psi-segment and psi-cluster."""

import numpy as np
import pytest
from PIL import Image
from scenery import changed_starter, iou, tabletops
from support import attempt, records, refusal, stream


def mean_iou(pipeline, count=3):
    outs = records(pipeline, stdin=stream(*tabletops(count)))
    return np.mean([iou(out["segments"][0], out["truth.segments"][-1]) for out in outs])


def test_a_point_gives_its_object():
    assert mean_iou("psi-segment -m starter --points-from points") > 0.8


def test_the_photograph_model_gives_it_too():
    """Less well, since it often takes a support along with its load."""
    assert mean_iou("psi-segment --points-from points", 12) > 0.75


def test_the_pipeline_of_filters_gives_it_too():
    stages = "psi-tokenize | psi-seq | psi-sample | psi-cluster"
    assert mean_iou(f"psi-poke --points-from points --directions 4 | {stages}") > 0.72


def test_masks_come_in_the_points_order_at_the_pictures_size():
    scene = tabletops()[0]

    def wide(picture, mode):
        large = np.asarray(Image.fromarray(picture).resize((384, 384), mode))
        return np.concatenate([large, large[:, :-100:-1]], 1)

    record = {"key": "a", "frames": wide(scene["frames"][0], Image.BICUBIC)[None]}
    x, y = scene["points"][0] * 3
    (both,) = records(
        f"psi-segment -m starter --device cpu -p 3,380 -p {x},{y}", stdin=stream(record)
    )
    (alone,) = records(f"psi-segment -m starter --device cpu -p {x},{y}", stdin=stream(record))
    assert both["segments"].shape == (2, 384, 483) and both["segments"].max() == 1
    assert (both["segments"][1] == alone["segments"][0]).all()
    truth = wide(scene["truth.segments"][-1], Image.NEAREST)
    assert iou(alone["segments"][0][:, :384], truth[:, :384]) > 0.7


def test_cluster_keeps_the_region_that_follows_the_poke():
    response = np.zeros((1, 1, 1, 16, 16, 2), np.float32)
    response[..., 2:6, 4:10, 0] = response[..., 12:, 12:, 0] = 6
    response[..., 6:8, 4:10, 1] = 6
    record = {
        "key": "a",
        "pokes": np.array([[[50, 30, 6, 0]]], np.float32),
        "response": response,
        "size": np.array([128, 128], np.int32),
        "view": np.array([1, 1, 0, 0], np.float32),
        "view.side": 128,
    }
    (out,) = records("psi-cluster --coarse", stdin=stream(record))
    box = np.zeros((128, 128), bool)
    box[16:48, 32:80] = True
    assert iou(out["segments"][0], box) > 0.85


def test_with_no_point_every_object_is_found_once():
    scene = records("psi-synth --kind tabletop --seed 11")[0]
    (out,) = records("psi-segment -m starter", stdin=stream(scene))
    masks = out["segments"]
    assert masks.sum(0).max() == 1 and len(out["points"]) == len(masks)
    assert (np.diff(masks.sum((1, 2), dtype=int)) <= 0).all()
    large = [true for true in scene["truth.segments"] if true.sum() > 400]
    assert len(large) >= 2 and all(max(iou(mask, true) for mask in masks) > 0.6 for true in large)


def test_a_load_that_is_larger_than_its_support_is_found_apart():
    (out,) = records("psi-synth --kind tabletop --seed 11 --size 256 | psi-segment")
    support, load = out["truth.segments"][:2]
    assert out["truth.supports"][1] == 0 and load.sum() > support.sum()
    assert all(max(iou(mask, true) for mask in out["segments"]) > 0.8 for true in (support, load))


def test_the_ground_is_no_object_though_things_stand_on_it():
    keys = "--key '*-12' --key '*-19' --key '*-27'"
    scenes = records(
        f"psi-synth --kind tabletop --seed 501 --count 28 | psi-cat {keys} | psi-segment"
    )
    assert len(scenes) == 3
    for scene in scenes:
        ground = ~scene["truth.segments"].any(0)
        assert len(scene["segments"]) and (scene["segments"] & ground).mean((1, 2)).max() < 0.04


def test_moved_patches_need_no_flow_tokens(tmp_path):
    def without_flow(config):
        config["modalities"] = [m for m in config["modalities"] if m["name"] != "flow"]

    model, scene = changed_starter(tmp_path / "m", without_flow), stream(tabletops()[0])
    command = "psi-segment -m {} --points-from points --zooms 0"
    assert "--by rgb" in refusal(command, model, stdin=scene)
    (out,) = records(command + " --by rgb", model, stdin=scene)
    assert iou(out["segments"][0], out["truth.segments"][-1]) > 0.4


def test_shadows_are_what_only_moved_patches_find():
    command, scene = "psi-segment --points-from points --zooms 0 ", stream(tabletops()[0])
    both, by_rgb = (records(command + way, stdin=scene)[0] for way in ("--shadows", "--by rgb"))
    assert (both["shadows.segments"] == (by_rgb["segments"] > both["segments"])).all()
    assert both["shadows.segments"].any()


def test_sequential_rollouts_find_the_object_too():
    options = "--zooms 0 --directions 2 --samples 2 --sequential 16"
    assert mean_iou(f"psi-segment --points-from points {options}") > 0.65


def test_refusals():
    scene = stream(tabletops()[0])
    assert "outside the picture" in refusal("psi-segment --point 5,-1", stdin=scene)
    assert "no field 'response'" in refusal("psi-poke --point 5,5 | psi-cluster", stdin=scene)


@pytest.mark.parametrize(
    "command", ["psi-segment --samples 3", "psi-segment -t 1", "psi-depth --top-k 5"]
)
def test_options_of_drawing_are_refused_where_nothing_is_drawn(command):
    assert "would change nothing" in refusal(command, status=2)


def test_a_small_object_in_a_large_picture_is_found_alone():
    scene = tabletops()[2]
    frames = np.pad(scene["frames"][:1], ((0, 0), (0, 400), (0, 500), (0, 0)), "edge")
    (out,) = records(
        "psi-segment -p {},{}",
        *scene["truth.points"][-1],
        stdin=stream({"key": "a", "frames": frames}),
    )
    assert iou(out["segments"][0], np.pad(scene["truth.segments"][-1], ((0, 400), (0, 500)))) > 0.6


def test_a_point_on_the_ground_says_that_nothing_moves():
    scene = tabletops()[0]
    result = attempt("psi-segment -p 3,125 -p {},{}", *scene["points"][0], stdin=stream(scene))
    assert b"nothing at 3,125 is likely to move" in result.stderr
    (out,) = records("cat", stdin=result.stdout)
    assert not out["segments"][0].any() and out["segments.confidence"][0] == 0
    assert 0.5 < out["segments.confidence"][1] <= 1
    assert records("psi-segment -p 3,125 --fixed 0", stdin=stream(scene))[0]["segments"].any()


def test_objects_are_likelier_to_move_than_their_ground():
    for out in records("psi-segment --motion", stdin=stream(*tabletops())):
        objects = out["truth.segments"].any(0)
        assert out["motion"][objects].mean() > 3 * out["motion"][~objects].mean()
