"""--jobs: several records at once give what one at a time does."""

import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import BEGIN, ENVIRONMENT, attempt, pack, refusal, run, stream, unpack

FLOW = "psi-flow --detail 0 --plain"
TRACKS = "psi-flow --point 4,4 --zooms 0"


def strip(key, frames=2, **fields):
    """A picture of one row of patches, which costs the model little."""
    pixels = np.random.default_rng(list(key.encode())).integers(0, 256, (frames, 8, 128, 3))
    return {"key": key, "frames": pixels.astype(np.uint8), **fields}


def clip(key, parts):
    whole = strip(key, parts + 1)["frames"]
    return [
        {"key": key, "frames": whole[i : i + 2], "start": i, "last": i == parts - 1}
        for i in range(parts)
    ]


@pytest.mark.parametrize(
    "tool",
    [
        "psi-depth --directions 1",
        "psi-segment --point 9,4 --zooms 0 --directions 1",
        "psi-kltrace --flow --sparse 0.1",
    ],
)
def test_the_stream_is_the_same(tool):
    data = stream(*(strip(f"s{i}") for i in range(6)))
    assert run(tool + " --jobs 3", stdin=data) == run(tool, stdin=data)


@settings(max_examples=3, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 3), min_size=4, max_size=7), st.integers(2, 4))
def test_a_clip_keeps_its_tracker(lengths, jobs):
    data = stream(*(part for i, parts in enumerate(lengths) for part in clip(f"c{i}", parts)))
    assert run(TRACKS + " --jobs {}", jobs, stdin=data) == run(TRACKS, stdin=data)


def test_a_failure_comes_after_the_records_before_it(tmp_path):
    data = stream(*(strip(f"s{i}", frames=1 if i in (7, 8) else 2) for i in range(12)))
    result = attempt(FLOW + " --jobs 4", stdin=data)
    assert [record["key"] for record in unpack(result.stdout)[1:]] == [f"s{i}" for i in range(7)]
    assert "record 's7'" in refusal(FLOW + " --jobs 4 -o out.psi", stdin=data, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_cut_stream_and_an_unfinished_clip_are_refused():
    scenes = [strip(f"s{i}") for i in range(6)]
    assert "no end marker" in refusal(FLOW + " --jobs 3", stdin=pack(BEGIN, *scenes))
    assert "last part" in refusal(TRACKS + " --jobs 3", stdin=stream(*scenes, clip("c", 2)[0]))


def test_a_failure_does_not_wait_for_more_input():
    scenes = [strip(f"s{i}") for i in range(5)] + [strip("still", frames=1)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*FLOW.split(), "--jobs", "3"], env=ENVIRONMENT, **pipes) as tool:
        tool.stdin.write(pack(BEGIN, *scenes))
        tool.stdin.flush()
        assert tool.wait(timeout=120) == 1
