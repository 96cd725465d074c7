"""psi-segment and psi-cluster."""

import numpy as np
from PIL import Image
from scenery import iou, tabletops
from support import records, refusal, stream


def mean_iou(pipeline):
    outs = records(pipeline, stdin=stream(*tabletops()))
    return np.mean([iou(out["segments"][0], out["truth.segments"][-1]) for out in outs])


def test_a_point_gives_its_object():
    assert mean_iou("psi-segment --points-from points") > 0.8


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
    (both,) = records(f"psi-segment --device cpu -p 3,380 -p {x},{y}", stdin=stream(record))
    (alone,) = records(f"psi-segment --device cpu -p {x},{y}", stdin=stream(record))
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


def test_refusals():
    scene = stream(tabletops()[0])
    assert "outside the picture" in refusal("psi-segment --point 5,-1", stdin=scene)
    assert "no field 'response'" in refusal("psi-poke --point 5,5 | psi-cluster", stdin=scene)
