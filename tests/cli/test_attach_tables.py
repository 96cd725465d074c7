"""psi-attach with points, tracks, poses and actions as people type and save them."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import records, refusal, stream

POINTS = [[10.5, 20], [300, 4.25]]
NAN = np.nan


def attach(name, table, frames=3, check=records, **fields):
    """The table reaches the tool on a pipe."""
    clip = stream({"key": "a", "frames": np.zeros((frames, 30, 320, 3), np.uint8), **fields})
    data = table if isinstance(table, bytes) else table.encode()
    escaped = "".join(f"\\x{byte:02x}" for byte in data)
    result = check(f"psi-attach --field {name}=<(printf {{}})", escaped, stdin=clip)
    return result if check is refusal else result[0][name]


def saved(rows, **options):
    text = io.StringIO()
    np.savetxt(text, rows, **options)
    return text.getvalue()


@pytest.mark.parametrize(
    "table",
    [
        "10.5,20\n300,4.25",
        "  10.5   20\n300\t4.25  \n",
        "(10.5, 20),\n(300, 4.25)\n",
        "10,5;20\n300;4,25\n",
        "x\ty\n10,5\t20\n300\t4,25\n",
        '"x","y"\n"10,5","20"\n"300","4,25"\n',
        "sep=;\nMy points, 2024\n\nX (px);Y (px);\n10.5;20;\n;;\n300;4.25;\n",
        ',label,y,x\n0,"mug, ""red""\nleft",20,10.5\n1,cup 2,4.25,300\n',
        "label\tx\ty\nred mug\t10.5\t20\nblue cup\t300\t4.25\n",
        "# x is right, y is down\n10.5,20\n# the mug\n300,4.25\n",
        "x,y\n[px],[px]\n10.5,20\n300,4.25\n",
        saved(np.fliplr(POINTS), header="y x"),
        "x\ty\r\n10.5\t20\r\n300\t4.25\r\n".encode("utf-16"),
        "x,y,étiquette\n10.5,20,é\n300,4.25\n".encode("cp1252"),
    ],
)
def test_points_in_many_forms(table):
    found = attach("points", table)
    assert (found.dtype, found.tolist()) == (np.float32, POINTS)


@given(
    st.lists(st.tuples(st.integers(0, 1280), st.integers(0, 120), st.integers(0, 2)), min_size=1),
    st.sampled_from([",", ", ", ";", "\t", " ", "   "]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.sampled_from(["", "\ufeff"]),
    st.none() | st.permutations(range(3)),
)
def test_spelling_changes_no_point(quarters, separator, newline, mark, order):
    points = [[x / 4, y / 4, frame] for x, y, frame in quarters]
    rows = [["x", "Y", "frame"], *points] if order else points
    lines = [separator.join(str(row[i]) for i in order or range(3)) for row in rows]
    assert attach("points", mark + newline.join(lines)).tolist() == points


@pytest.mark.parametrize(
    ("name", "table", "message"),
    [
        ("points", "x,y\n1,2\n\n3,abc\n", "line 4: 'abc' is not a number"),
        ("points", "1O,20\n3,4\n", "line 1: '1O' is not a number"),
        ("points", "x,y\r\n1,2\r\n3,\r\n", "line 3: a number is missing"),
        ("points", "1,2\n3,4,0\n", "line 2 has 3 cells, but line 1 has 2"),
        ("points", "x,y\n1,5,2,5\n", "line 2 has 4 cells, but line 1 has 2"),
        ("points", "1 2\n3,4\n", "line 2 has 2 cells, but line 1 has 1"),
        ("points", "#DIV/0!,2\n3,4\n", "line 1: '#DIV/0!' is not a number"),
        ("points", "id,x,y\n7,1,2\n#8,3,4\n", "line 3 may be a comment or a row"),
        ("pokes", "1,2,(3),4\n", "line 1: '(3)' is not a number"),
        ("points", "1,5,2,5\n", "line 1 has 4 cells"),
        ("points", "row,col\n1,2\n", "line 1: the header has no column 'x'"),
        ("points", "x,y,x\n1,2,3\n", "more than one column 'x'"),
        ("points", "1,234\t5\n", "line 1: '1,234' may be a fraction or thousands"),
        ("points", "1,5;2\n1.234;5\n", "line 2: '1.234' may be a fraction or thousands"),
        ("points", "1,2\n4,31\n", "line 2: 4,31 is outside the 320x30 picture"),
        ("points", "1,2,3\n", "line 1: the clip has no frame 3"),
        ("points", "1,2,0.5\n", "line 1: the clip has no frame 0.5"),
        ("points", 'x,y\n"1,2\n', "line 2: a quote is not closed"),
        ("points", "x,y\n", "no rows"),
        ("points", b"\0\1\2", "not a table"),
        ("tracks", "0,0,1,2\n", "need a header"),
        ("tracks", "id,frame,x,y\n0,0,1,2\n0,0,3,4\n", "line 3 has the same track and frame"),
        ("tracks", "id,frame,x,y\n0,3,1,2\n", "covers 4 frames, but the clip has 3"),
        ("camera", "0 0 0 0 0 0\n", "covers 2 frames"),
        ("camera", "0 0 0 0 0 0\n0 0 0 0 15 0\n", "line 2: the angle 15 is past pi"),
        ("camera", "tx,ty,tz,rx (deg),ry,rz\n0,0,0,1,0,0\n", "radians"),
        ("camera", "0 1 2 3 0 0 0\n", "line 1: qx,qy,qz,qw has length 3"),
        ("camera", "1 " * 12, "line 1: not a rotation"),
        ("actions", "frame,a\n0,1\n2,1\n", "line 3: frame 2 should be 1"),
        ("intrinsics", "1 2 3", "neither"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(name, table, message):
    assert message in attach(name, table, check=refusal)


def test_tracks_from_sightings():
    table = "frame,id,y,x,visible\n1,10,4,3,FALSE\n0,10,2,1,TRUE\n1,9,6,5,1\n0,9,,,0\n"
    unknown = [NAN, NAN]
    expected = [[unknown, [5, 6], unknown], [[1, 2], [3, 4], unknown]]
    np.testing.assert_array_equal(attach("truth.tracks", table), expected)
    assert attach("truth.visible", table).tolist() == [[0, 1, 0], [1, 0, 0]]


def test_named_tracks_keep_their_order():
    table = "point t x y occluded\ntail 0 1 2 0\nnose 0 3 4 1\ntail 1 5 6 0\n"
    assert attach("tracks", table, frames=2)[:, 0].tolist() == [[1, 2], [3, 4]]
    assert attach("visible", table, frames=2).tolist() == [[1, 1], [0, 0]]


def matrix(step):
    (cx, cy, cz), (sx, sy, sz) = np.cos(step[3:]), np.sin(step[3:])
    pose = np.eye(4)
    pose[:3, :3] = (
        np.array([[1, 0, 0], [0, cx, -sx], [0, sx, cx]])
        @ np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
        @ np.array([[cz, -sz, 0], [sz, cz, 0], [0, 0, 1]])
    )
    pose[:3, 3] = step[:3]
    return pose


def quaternion(pose):
    w = np.sqrt(np.trace(pose)) / 2
    skew = (pose - pose.T) / (4 * w)
    return [*pose[:3, 3], skew[2, 1], skew[0, 2], skew[1, 0], w]


STEPS = np.array([[0.1, -0.2, 0.3, 0.05, -0.3, 0.2], [-1, 0.5, 0, -0.2, 0.1, 0.4]])
ORIGIN = matrix([5, 6, 7, 0.3, 0.2, -0.5])
POSES = [ORIGIN, ORIGIN @ matrix(STEPS[0]), ORIGIN @ matrix(STEPS[0]) @ matrix(STEPS[1])]


@pytest.mark.parametrize(
    "table",
    [
        saved(STEPS),
        saved(np.fliplr(STEPS), delimiter=";", header="rz;ry;rx;tz;ty;tx", comments=""),
        saved([quaternion(pose) for pose in POSES]),
        saved([np.roll(quaternion(pose), 1) for pose in POSES], header="qw x y z qx qy qz"),
        saved([[1.3e9, *quaternion(pose)] for pose in POSES], header="ground truth trajectory"),
        saved([pose[:3].ravel() for pose in POSES]),
        saved([pose.ravel() for pose in POSES], delimiter=","),
    ],
    ids=["steps", "named steps", "quaternions", "named poses", "tum", "kitti", "square"],
)
def test_camera_in_many_forms(table):
    assert attach("camera", table) == pytest.approx(STEPS, abs=1e-6)
    (across,) = attach("camera", table, frames=2, indices=np.array([0, 2]))
    assert matrix(across) == pytest.approx(matrix(STEPS[0]) @ matrix(STEPS[1]), abs=1e-6)


def test_a_quarter_turn_sideways():
    step = [0, 0, 0, 0.3, np.pi / 2, 0.4]
    (found,) = attach("camera", saved([step]), frames=2)
    assert matrix(found) == pytest.approx(matrix(step), abs=1e-6)


def test_actions_leave_out_counters():
    found = attach("actions", ",time,push,grip\n0,0.0,\u22121.5,true\n1,0.1,2,false\n")
    np.testing.assert_array_equal(found, [[-1.5, 1], [2, 0], [NAN, NAN]])


@pytest.mark.parametrize("table", ["5 6 7 8", "5 0 7\n0 6 8\n0 0 1", "cx,cy,fx,fy\n7,8,5,6"])
def test_intrinsics(table):
    assert attach("intrinsics", table).tolist() == [5, 6, 7, 8]


def test_pokes_and_other_tables():
    assert attach("pokes", "dx,dy,x,y\n-3,4,1,2\n").tolist() == [[[1, 2, -3, 4]]]
    assert attach("log", "time,force\n1305031102.175304,2\n").tolist() == [[1305031102.175304, 2]]
