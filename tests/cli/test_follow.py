"""psi-segment --follow and --box."""

import numpy as np
import pytest
from footage import video
from PIL import Image
from scenery import iou, tabletops, texture
from support import records, refusal, run, stream

FRAMES = 7


def crossing(hidden=(), twin=False):
    """Frames in which a striped disc crosses a ground, and its masks."""
    y, x = np.indices((120, 200))
    frames = np.tile(texture(120, 200) // 2, (FRAMES, 1, 1, 1))
    masks = np.zeros(frames.shape[:3], "u1")
    for t in range(FRAMES):
        for row in (35, 95) if twin else (35,):
            disc = (np.hypot(x - 40 - 14 * t, y - row) < 20) & (t not in hidden)
            frames[t][disc] = np.where(
                (y[disc, None] - row) // 5 % 2, (250, 220, 30), (240, 90, 20)
            )
            masks[t] |= disc & (row == 35)
    return frames, masks


def follow(frames, options="", **fields):
    data = stream({"key": "a", "frames": frames, **fields})
    return records("psi-segment --follow " + options, stdin=data)[0]["masks"]


def overlaps(found, masks):
    return np.array([iou(a, b) for a, b in zip(found, masks, strict=True) if b.any()])


def test_a_given_mask_is_kept_and_carried_both_ways():
    frames, masks = crossing()
    found = follow(frames, "--frame 3", segments=masks[3:4])
    assert found.shape == (1, *masks.shape) and (found[0, 3] == masks[3]).all()
    assert overlaps(found[0], masks).min() > 0.85


@pytest.mark.parametrize("prompt", ["--point 96,35,4", "--box 76,15,40,40,4"])
def test_a_point_or_a_box_of_any_frame_starts_it(prompt):
    frames, masks = crossing()
    assert overlaps(follow(frames, prompt)[0], masks).min() > 0.75


def test_a_hidden_object_has_no_mask_and_is_found_again():
    frames, masks = crossing(hidden=(3,))
    (found,) = follow(frames, segments=masks[:1])
    assert not found[3].any() and overlaps(found, masks).min() > 0.7


def test_its_twin_is_left_alone():
    frames, masks = crossing(twin=True)
    assert not follow(frames, segments=masks[:1])[..., 70:, :].any()


def test_an_empty_mask_stays_empty():
    frames, masks = crossing()
    assert not follow(frames[:2], segments=0 * masks[:1]).any()


def test_a_clip_in_parts_gives_the_same_masks_and_davis_files(tmp_path):
    video(tmp_path / "a.mkv", crossing()[0])
    command = "psi-decode {} a.mkv | psi-segment --follow --box 76,15,40,40,4"
    (whole,) = records(command.format(""), cwd=tmp_path)
    assert len(records(command.format("--budget 0") + " | tee parts", cwd=tmp_path)) == FRAMES - 1
    run("psi-render --format mask -o 'a/{{frame:05}}.png' parts", cwd=tmp_path)
    files = [np.asarray(Image.open(path)) for path in sorted((tmp_path / "a").iterdir())]
    np.testing.assert_array_equal(files, whole["masks"][0])


def test_a_box_gives_its_object():
    for scene in tabletops():
        truth = scene["truth.segments"][-1]
        left, top, right, bottom = Image.fromarray(truth).getbbox()
        box = f"{left},{top},{right - left},{bottom - top}"
        (out,) = records(f"psi-segment --box {box}", stdin=stream(scene))
        assert iou(out["segments"][0], truth) > 0.8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--follow --point 5,5,9", "in frame 9, but the clip's last frame is 1"),
        ("--follow --segments-from small", "'small'"),
        ("--box 300,0,10,10", "holds none of the picture"),
        ("--box 0,0,10,10,1", "not frame 0"),
    ],
)
def test_refusals(options, cause):
    record = {"key": "a", "frames": crossing()[0][:2], "small": np.ones((1, 4, 4), "u1")}
    assert cause in refusal("psi-segment " + options, stdin=stream(record))
