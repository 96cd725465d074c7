"""The example filter, with an estimator of the test's own in the place of OpenCV's."""

import signal
import sys

import numpy as np
import pytest
from support import BEGIN, ROOT, attempt, pack, records, stream, unpack

SCRIPT = f"""
import sys
sys.path.insert(0, {str(ROOT / "python")!r})
import psi_opencv_flow

def change_of_red_and_green(first, second):
    return second[..., :2] - first[..., :2].astype(float)

psi_opencv_flow.opencv_estimator = lambda: change_of_red_and_green
psi_opencv_flow.main()
"""
FRAMES = np.random.default_rng(0).integers(0, 256, (3, 4, 6, 3), np.uint8)
CLIP = {"key": "a", "frames": FRAMES, "other": 7}


@pytest.fixture
def command(tmp_path):
    (tmp_path / "filter.py").write_text(SCRIPT)
    return f"{sys.executable} -B {tmp_path / 'filter.py'}"


def test_each_step_gets_its_flow_and_a_picture_gets_none(command):
    clip, still = records(command, stdin=stream(CLIP, {"key": "b", "frames": FRAMES[:1]}))
    assert (clip["other"], clip["flow"].dtype, "flow" in still) == (7, np.float32, False)
    assert np.array_equal(clip["flow"], np.diff(FRAMES[..., :2].astype(float), axis=0))


def test_its_flow_becomes_codes(command):
    (clip,) = records(f"psi-synth --size 32 | {command} | psi-tokenize --codes-only")
    assert clip["codes.flow"].shape[:3] == (1, 16, 16)


@pytest.mark.parametrize("accepted", [0, 1])
def test_a_skipped_input_is_passed_on_and_loses_no_work(command, accepted):
    marker = {"psi": "end", "records": 1, "skipped": 1, "accepted": accepted, "causes": ["b: bad"]}
    result = attempt(command, stdin=pack(BEGIN, CLIP, marker))
    assert (result.returncode, unpack(result.stdout)[-1]) == (1 - accepted, marker)


@pytest.mark.parametrize(
    ("data", "redirection", "cause"),
    [
        (pack(BEGIN, CLIP), "", "the stream has no end marker"),
        (stream({"key": "a"}), "", "record 'a': no field 'frames'"),
        (stream(CLIP), ">/dev/full", "[Errno 28] No space left on device"),
    ],
    ids=["cut", "no frames", "full disk"],
)
def test_a_failure_is_one_line_and_no_end_marker(command, data, redirection, cause):
    result = attempt(f"{command} {redirection}", stdin=data)
    assert (result.returncode, result.stderr.decode()) == (1, f"filter.py: {cause}\n")
    assert all(item.get("psi") != "end" for item in unpack(result.stdout))


def test_a_closed_pipe_is_quiet(command):
    result = attempt(f"psi-synth --count 100 | {command} | head -c 1")
    assert (result.returncode, result.stderr) == (128 + signal.SIGPIPE, b"")
