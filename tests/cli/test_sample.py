"""Prompts, from psi-seq through psi-sample."""

import numpy as np
import pytest
from scenery import iou, psnr, tabletops
from support import records, refusal, stream

POKE = "psi-poke --points-from points --move 8,0 | psi-tokenize"
REVEALED = "psi-tokenize | psi-seq --layout rgb0,rgb1:0.9"


def sample(pipeline, scenes=None):
    return records(pipeline, stdin=stream(*(scenes or tabletops()[:1])))


def test_a_poked_object_moves_and_the_rest_stays():
    pipeline = POKE + " | psi-seq -l rgb0,camera,flow,rgb1 | psi-sample | psi-tokenize --decode"
    for out in sample(pipeline, tabletops()[:2]):
        mask, before = out["truth.segments"][-1] > 0, out["frames"][0]
        flow, after = out["futures.flow"][0, 0], out["futures"][0, 0]
        assert np.abs(np.median(flow[mask], 0) - (8, 0)).max() < 1.5
        assert iou(flow[..., 0] > 4, mask) > 0.5
        assert psnr(np.roll(after, -8, 1)[mask], before[mask]) > psnr(after[mask], before[mask]) + 1


def test_true_flow_brings_frame_1_closer():
    layout = "psi-tokenize --flow-from truth.flow | psi-seq -l rgb0,flow,rgb1:0"
    outs = sample(layout + " | psi-sample --parallel 16 -t 0.3 | psi-tokenize -d", tabletops())
    made, still, true = (
        np.stack([pick(out) for out in outs])
        for pick in (
            lambda o: o["futures"][0, 0],
            lambda o: o["frames"][0],
            lambda o: o["frames"][1],
        )
    )
    assert psnr(made, true) > psnr(still, true) + 1


def test_a_camera_move_alone_shifts_near_things_most():
    prompt = "psi-poke --camera 0.15,0,0 | psi-tokenize | psi-seq -l rgb0,camera,flow"
    (out,) = sample(prompt + " | psi-sample --sequential 0")
    parallax = -0.15 * out["intrinsics"][0] / out["truth.depth"][4::8, 4::8]
    flow = out["response"][0, 0, 0]
    assert np.abs(flow[..., 0] - parallax).mean() < 0.3 * np.abs(parallax).mean()
    assert np.corrcoef(flow[..., 0].ravel(), parallax.ravel())[0, 1] > 0.7


def test_moved_patches_take_their_object_along():
    (scene,) = tabletops()[:1]
    mask, before = scene["truth.segments"][-1] > 0, scene["frames"][0]
    cover = mask.reshape(16, 8, 16, 8).mean((1, 3))
    copied = np.argwhere(cover == 1)[::4]
    copies = " ".join(f"--copy {8 * x + 4},{8 * y + 4},8,0" for y, x in copied)
    for y, x in copied:
        mask[8 * y : 8 * y + 8, 8 * x : 8 * x + 8] = False
    (out,) = sample(
        f"psi-poke {copies} | psi-tokenize | psi-seq | psi-sample --parallel 16 | psi-tokenize -d"
    )
    after = out["futures"][0, 0]
    assert psnr(np.roll(after, -8, 1)[mask], before[mask]) > psnr(after[mask], before[mask]) + 1


def test_motion_is_likelier_on_objects():
    for out in sample("psi-poke --camera 0,0,0 | psi-tokenize | psi-seq | psi-sample", tabletops()):
        things = out["truth.segments"].any(0)
        assert out["motion"][things].mean() > 5 * out["motion"][~things].mean()


def test_a_draw_depends_on_the_seed_key_and_branch_alone():
    def codes(options, scenes):
        return sample(f"{REVEALED} | psi-sample --device cpu {options}", scenes)[-1]["sampled.rgb1"]

    first, second = tabletops()[:2]
    alone = codes("", [first])
    batched = codes("--samples 3 --threads 1", [second, first])
    assert (batched[0, 0, 0] == alone[0, 0, 0]).all()
    assert (batched[0, 0, 1] != alone[0, 0, 0]).any()
    assert (codes("--seed 1", [first]) != alone).any()


@pytest.mark.parametrize("options", ["--top-k 1", "--top-p 0.0001"])
def test_narrow_sampling_is_greedy(options):
    greedy, narrow = (sample(f"{REVEALED} | psi-sample {o}")[0] for o in ("-t 0", options))
    assert (greedy["sampled.rgb1"] == narrow["sampled.rgb1"]).all()


def test_steps_of_one_are_sequential_and_given_patches_stay():
    one, sequential, parallel = (
        sample(f"{REVEALED} | psi-sample {o}")[0] for o in ("--parallel 1", "", "--sequential 0")
    )
    assert (one["sampled.rgb1"] == sequential["sampled.rgb1"]).all()
    assert (parallel["entropy.rgb1"] != sequential["entropy.rgb1"]).any()
    given = parallel["given.rgb1"][0, 0, 0] > 0
    assert given.sum() == round(0.9 * 256)
    assert (parallel["sampled.rgb1"][0, 0, 0][given] == parallel["codes.rgb"][1][given]).all()
    assert (parallel["entropy.rgb1"][0, 0, 0][~given] > 0).all() and parallel["logprob.rgb1"] < 0


def test_revealing_takes_the_most_uncertain_patch_and_lowers_entropy():
    none, one, many = (
        sample(f"psi-tokenize | psi-seq | psi-sample --sequential 0 --reveal {n}")[0]
        for n in (0, 1, 12)
    )
    assert one["given.rgb1"].sum() == 1 and many["given.rgb1"].sum() == 12
    assert one["given.rgb1"].argmax() == none["entropy.rgb1"].argmax()
    hidden = many["given.rgb1"] == 0
    assert many["entropy.rgb1"][hidden].mean() < none["entropy.rgb1"][hidden].mean()


def test_entropy_chooses_between_parallel_and_sequential():
    parallel, sure, unsure = (
        sample(f"psi-tokenize | psi-seq -l rgb0,rgb1:0.5 | psi-sample {o}")[0]["entropy.rgb1"]
        for o in ("--sequential 0", "--certain 100", "--certain 0.001")
    )
    np.testing.assert_allclose(sure, parallel, atol=0.1)
    assert abs(unsure.max() - parallel.max()) < 0.5 and np.abs(unsure - parallel).max() > 0.1


def test_erased_patches_are_filled_from_their_surroundings():
    (out,) = sample(
        "psi-poke --erase 8,104,16,16 | psi-tokenize | psi-seq | psi-sample | psi-tokenize -d"
    )
    assert (out["given.rgb0"] == 0).sum() == 4
    assert psnr(out["futures"][0, 0], out["frames"][0]) > 22


def test_pushes_are_given_and_spread_over_the_object():
    scene = tabletops()[0]
    x, y = scene["points"][0]
    (out,) = sample(
        f"psi-poke --push {x},{y},0,-6 --push 3,3,0,0 | psi-tokenize | psi-seq | psi-sample"
    )
    assert out["given.flow0"].sum() == 2
    inside = scene["truth.segments"][-1].reshape(16, 8, 16, 8).all((1, 3))
    assert out["response"][0, 0, 0][inside, 1].mean() < -4


def test_a_poke_goes_on_through_several_frames():
    pipeline = " | psi-seq -l rgb0,camera,flow,rgb1 | psi-sample --frames 2 --parallel 16"
    (out,) = sample(POKE + pipeline + " | psi-tokenize -d")
    assert out["futures"].shape == (1, 2, 128, 128, 3)
    assert out["given.flow1"].argmax() == out["given.flow0"].argmax() + 1
    first, second = (np.argwhere(f[..., 0] > 4)[:, 1].mean() for f in out["futures.flow"][0])
    assert 3 < second - first < 13


@pytest.mark.parametrize(
    ("pipeline", "cause"),
    [
        ("psi-sample", "no field 'sequence'"),
        ("psi-tokenize | psi-seq -l rgb0,depth | psi-sample", "no modality 'depth'"),
        ("psi-tokenize | psi-seq -l rgb0,rgb1,rgb2 | psi-sample", "up to time 1"),
        ("psi-tokenize | psi-seq -l rgb0,rgb1 | psi-sample", "asks for nothing"),
        ("psi-tokenize | psi-seq -l rgb0,flow | psi-sample --frames 2", "asks for its last frame"),
        ("psi-tokenize | psi-seq -l rgb0,flow | psi-sample --reveal 2", "nothing to reveal"),
        ("psi-tokenize | psi-poke --point 5,5 | psi-seq", "psi-tokenize"),
        (POKE + " | psi-seq -l rgb0,rgb1", "layout has no flow"),
    ],
)
def test_refusals(pipeline, cause):
    assert cause in refusal(pipeline, stdin=stream(tabletops()[0]))
