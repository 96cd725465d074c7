"""psi-jenga, on generated stacks."""

import io
import re

import numpy as np
import pytest
from PIL import Image
from support import records, refusal, run, stream

JENGA = "psi-jenga --segments-from truth.segments --pokes 1 --parallel 256"


@pytest.fixture(scope="module")
def tower():
    """A scene that is one object on another and nothing else."""
    scenes = records("psi-synth --kind tabletop --seed 3 --count 71")
    assert list(scenes[-1]["truth.supports"]) == [-1, 0]
    return scenes[-1]


def test_a_tower_comes_apart_from_the_top(tower):
    [record] = records(JENGA, stdin=stream(tower))
    assert record["jenga.edges"].tolist() == [[0, 1]]
    assert record["jenga.order"].tolist() == [1, 0]
    assert record["jenga.stays"].tolist() == [1, 1]
    base, top = tower["truth.segments"] > 0
    first, second = (record["futures"][0] != tower["frames"][0]).any(-1)
    assert first[top].mean() > 0.9 and first[base].mean() < 0.3 and second[base].mean() > 0.9

    picture = Image.open(io.BytesIO(run("psi-render", stdin=stream(record)))).convert("RGB")
    x, y, dx, dy = record["jenga.arrows"][0, 0]
    assert dy < 0
    assert min(picture.getpixel((int(x + dx / 2), int(y + dy / 2)))) > 150
    assert np.array_equal(np.array(picture)[:, -128:], record["futures"][0, 1])


def test_neighbours_that_move_together_are_no_stack(tower):
    whole = tower["truth.segments"].any(0)
    left = np.arange(128) < np.nonzero(whole)[1].mean()
    halves = stream({**tower, "truth.segments": np.uint8([whole & left, whole & ~left])})
    assert len(records(JENGA + " --steps 0", stdin=halves)[0]["jenga.edges"]) == 0
    assert len(records(JENGA + " --steps 0 --footing 0", stdin=halves)[0]["jenga.edges"]) == 1


def test_text_and_dot_keep_a_key_as_text(tower):
    source = stream({**tower, "key": 'a"];\\N &lt;\nb'})
    text = run(JENGA + " --steps 1 --format text", stdin=source).decode()
    assert re.sub(r"-?\d\.\d\d", "X", text).splitlines() == [
        'a"];\\N &lt;\\x0ab: 2 objects',
        "  0 carries 1 (follows X, back X)",
        "  remove 1: the rest stay (unrest X)",
    ]
    dot = run(JENGA + " --steps 0 --format dot", stdin=source).decode()
    assert r'  label="a\"];\\N &amp;lt;\\x0ab";' in dot.splitlines()
    assert re.findall(r"\d+ -> \d+", dot) == ["0 -> 1"]


def test_objects_are_found_when_none_are_given(tower):
    [record] = records("psi-jenga --steps 0 --pokes 1", stdin=stream(tower))
    found, real = record["segments"].any(0), tower["truth.segments"].any(0)
    assert (found & real).sum() / (found | real).sum() > 0.4
    assert np.array_equal(record["jenga.segments"], record["segments"])


@pytest.mark.parametrize("count", [0, 2])
def test_empty_masks_leave_nothing_to_remove_and_later_parts_pass(tower, count):
    first = {**tower, "segments": np.zeros((count, 128, 128), "u1"), "last": False}
    second = {"key": tower["key"], "frames": tower["frames"], "start": 1, "last": True}
    one, other = records("psi-jenga", stdin=stream(first, second))
    assert one["jenga.order"].size == one["jenga.edges"].size == 0
    assert "futures" not in one and "jenga.order" not in other


def test_bad_masks_are_named_and_leave_no_file(tower, tmp_path):
    source = stream({**tower, "segments": np.ones((256, 128, 128), "u1")})
    assert "limit of 255" in refusal("psi-jenga --format dot -o {}", tmp_path / "g", stdin=source)
    assert "'masks'" in refusal("psi-jenga --segments-from masks", stdin=source)
    assert not list(tmp_path.iterdir())


def test_objects_without_links_are_still_drawn():
    (scene,) = records("psi-synth --kind tabletop --seed 11")
    alone = stream({"key": "a", "frames": scene["frames"], "segments": scene["truth.segments"][:1]})
    graph = run("psi-jenga --steps 0 | psi-cat --drop segments", stdin=alone)
    assert not records("cat", stdin=graph)[0]["jenga.arrows"].size
    assert run("psi-render", stdin=graph) == run("psi-render --show jenga.arrows", stdin=graph)
