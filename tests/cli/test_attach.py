"""psi-attach with arrays and pictures, file name patterns, and clips that are cut or in parts."""

import struct

import numpy as np
import pytest
from footage import ffmpeg, noise, picture, ramp, video
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image
from support import attempt, records, refusal, stream

HEIGHT, WIDTH = 4, 6
IDS = np.array([[0, 0, 7, 7, 2, 2]] * 3 + [[0, 9, 9, 0, 0, 0]], np.uint8)
MASKS = np.stack([IDS == i for i in (2, 7, 9)])


def clip(frames=2, key="dir/a.mp4"):
    return stream({"key": key, "frames": np.zeros((frames, HEIGHT, WIDTH, 3), np.uint8)})


def attach(name, path, options="", frames=2):
    command = f"psi-attach {options} --field {{}}"
    return records(command, f"{name}={path}", stdin=clip(frames))[0][name]


def refuse(name, path, frames=2):
    message = refusal("psi-attach --field {}", f"{name}={path}", stdin=clip(frames))
    assert str(path) in message
    return message


def floats(*shape):
    return np.random.default_rng(0).uniform(1, 3, shape).astype(np.float32)


def npy(path, array):
    np.save(path, array)
    return path


def flo(path, flow):
    path.write_bytes(b"PIEH" + struct.pack("<ii", flow.shape[1], flow.shape[0]) + flow.tobytes())
    return path


def pfm(path, values, order):
    header = (
        f"{'PF' if values.ndim == 3 else 'Pf'}\n{WIDTH} {HEIGHT}\n{-1 if order == '<' else 1}\n"
    )
    path.write_bytes(header.encode() + values[::-1].astype(f"{order}f4").tobytes())
    return path


def deep_png(path, values):
    layout = "rgb48" if values.ndim == 3 else "gray16"
    source = f"-f rawvideo -pix_fmt {layout}le -s {WIDTH}x{HEIGHT} -i -"
    ffmpeg(source, f"-pix_fmt {layout}be", path, stdin=values.astype("<u2").tobytes())
    return path


def assert_same(found, expected, dtype=np.float32):
    assert (found.dtype, found.shape) == (dtype, np.shape(expected))
    np.testing.assert_array_equal(found, np.asarray(expected, dtype))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a video of nine frames."""
    path = tmp_path_factory.mktemp("attach")
    video(path / "v.mkv", ramp(9, HEIGHT, WIDTH))
    return path


def test_flo_with_unknown_flow(tmp_path):
    flow = floats(HEIGHT, WIDTH, 2)
    flow[1, 2, 0] = 1e10
    found = attach("truth.flow", flo(tmp_path / "a.flo", flow))
    flow[1, 2] = np.nan
    assert_same(found, flow[None])


def test_kitti_flow(tmp_path):
    stored = np.random.default_rng(0).integers(0, 65536, (HEIGHT, WIDTH, 3))
    stored[..., 2] = IDS > 0
    expected = np.where(stored[..., 2:], (stored[..., :2] - 32768) / 64, np.nan)
    assert_same(attach("flow", deep_png(tmp_path / "a.png", stored)), expected[None])


@pytest.mark.parametrize("order", "<>")
def test_pfm_is_stored_bottom_row_first(tmp_path, order):
    values = floats(HEIGHT, WIDTH, 3)
    assert_same(attach("depth", pfm(tmp_path / "a.pfm", values[..., 0], order)), values[..., 0])
    assert_same(attach("flow", pfm(tmp_path / "b.pfm", values, order)), values[None, ..., :2])


def test_depth_keeps_all_16_bits(tmp_path):
    stored = np.linspace(0, 65535, HEIGHT * WIDTH).astype(int).reshape(HEIGHT, WIDTH)
    path = deep_png(tmp_path / "a.png", stored)
    known = np.where(stored, stored, np.nan)
    assert_same(attach("depth", path), known / 1000)
    assert_same(attach("truth.depth", path, "--depth-scale 5000"), known / 5000)
    assert_same(attach("raw", path), stored, np.uint16)


def test_exr_depth(tmp_path):
    depth = floats(HEIGHT, WIDTH)
    source = f"-f rawvideo -pix_fmt grayf32le -s {WIDTH}x{HEIGHT} -i -"
    ffmpeg(source, tmp_path / "a.exr", stdin=depth.tobytes())
    assert_same(attach("depth", tmp_path / "a.exr"), depth)


def test_palette_masks_go_by_index_and_leave_out_void(tmp_path):
    image = Image.fromarray(np.where(np.arange(WIDTH) == 0, 255, IDS).astype(np.uint8), "P")
    image.putpalette(noise(768).tobytes())
    image.save(tmp_path / "a.png")
    assert_same(attach("segments", tmp_path / "a.png"), MASKS, np.uint8)


def test_other_masks(tmp_path):
    colours = np.zeros((10, 3), np.uint8)
    colours[[2, 7, 9]] = (0, 0, 255), (0, 1, 0), (1, 0, 0)
    cutout = np.zeros((HEIGHT, WIDTH, 4), np.uint8)
    cutout[MASKS[0], 3] = 255
    for path, expected in [
        (picture(tmp_path / "grey.png", IDS), MASKS),
        (deep_png(tmp_path / "deep.png", IDS.astype(int) + 256 * (IDS > 0)), MASKS),
        (picture(tmp_path / "colour.png", colours[IDS]), MASKS),
        (picture(tmp_path / "bit.png", MASKS[1]), MASKS[1:2]),
        (picture(tmp_path / "bit.pbm", MASKS[1]), MASKS[1:2]),
        (picture(tmp_path / "cutout.png", cutout), MASKS[:1]),
        (picture(tmp_path / "blank.png", 0 * IDS), MASKS[:0]),
        (npy(tmp_path / "ids.npy", IDS.astype(int)), MASKS),
        (npy(tmp_path / "masks.npy", MASKS * 255), MASKS),
    ]:
        assert_same(attach("truth.segments", path), expected, np.uint8)


def test_motion_picture(tmp_path):
    assert_same(attach("motion", picture(tmp_path / "a.png", IDS)), IDS / 255)


@given(
    arrays.arrays(
        arrays.integer_dtypes() | arrays.unsigned_integer_dtypes() | arrays.floating_dtypes(),
        arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=3),
    ),
    st.sampled_from("CF"),
)
def test_any_npy_comes_through(folder, array, order):
    found = attach("extra", npy(folder / "any.npy", np.array(array, order=order)))
    assert_same(found, array, np.dtype(array.dtype.str[1:].replace("f2", "f4")))


@given(st.sampled_from(["flo", "pfm", "npy"]), st.integers(0, 80), st.binary(max_size=3))
def test_a_damaged_header_is_never_a_crash(folder, kind, at, patch):
    path, flow = folder / f"damaged.{kind}", floats(HEIGHT, WIDTH, 2)
    data = (pfm(path, flow, "<") if kind == "pfm" else globals()[kind](path, flow)).read_bytes()
    path.write_bytes(data[:at] + patch + data[at + len(patch) : -9])
    result = attempt("psi-attach --field {}", f"x={path}", stdin=clip())
    assert (result.returncode, result.stderr.count(b"\n")) in [(0, 0), (1, 1)]


def test_named_failures(tmp_path):
    assert "No such file" in refuse("flow", tmp_path / "gone.flo")
    assert "No such file" in refuse("segments", tmp_path / "gone.png")
    assert "is 4x6, but the picture is 6x4" in refuse(
        "flow", flo(tmp_path / "a.flo", floats(6, 4, 2))
    )
    assert "is 4x6, but the picture is 6x4" in refuse(
        "segments", picture(tmp_path / "a.png", IDS.T)
    )
    assert "JPEG" in refuse("segments", picture(tmp_path / "a.jpg", IDS))
    assert "16-bit" in refuse("depth", picture(tmp_path / "a.png", IDS))
    assert "KITTI" in refuse("flow", picture(tmp_path / "a.png", noise(HEIGHT, WIDTH, 3)))
    assert "plain numbers" in refuse("x", npy(tmp_path / "a.npy", np.array(["text"])))
    assert "covers 3 frames" in refuse("tracks", npy(tmp_path / "a.npy", floats(5, 3, 2)))
    path = flo(tmp_path / "a.flo", floats(HEIGHT, WIDTH, 2))
    assert "covers 2 frames" in refuse("flow", path, frames=3)
    assert "two frames or more" in refuse("flow", path, frames=1)
    path.write_bytes(path.read_bytes()[:-1])
    assert "truncated" in refuse("flow", path)


@pytest.mark.parametrize(
    "request_", ["flow", "=a", "flow=", "key=a", "x={what}", "x={stem", "x={frame:x}"]
)
def test_usage_errors(request_):
    assert "--field" in refusal("psi-attach --field {}", request_, status=2)


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("{key}.npy", "in/{dir} %d.v1.mp4.npy"),
        ("{dir}/{stem}.npy", "in/{dir} %d.v1.npy"),
        ("{name}.npy", "{dir} %d.v1.mp4.npy"),
        ("{{key}}%s.npy", "{key}%s.npy"),
    ],
)
def test_what_is_put_in_stays_literal(tmp_path, pattern, path):
    (tmp_path / "in").mkdir()
    np.save(tmp_path / path, [5])
    source = clip(key="in/{dir} %d.v1.mp4")
    (record,) = records("psi-attach --field {}", f"x={pattern}", stdin=source, cwd=tmp_path)
    assert record["x"].tolist() == [5]


@pytest.mark.parametrize("flow_files", ["flow.npy", "{frame+1:03}.flo"])
@pytest.mark.parametrize("cutting", ["", "--start 0.2", "--frames 4 --stride 3"])
def test_each_part_gets_its_share(folder, cutting, flow_files):
    flow, tracks, depth = floats(8, HEIGHT, WIDTH, 2), floats(5, 9, 2), floats(9, HEIGHT, WIDTH)
    for name, array in {"flow": flow, "tracks": tracks, "seen": tracks[..., 0] > 2}.items():
        np.save(folder / f"{name}.npy", array)
    for i in range(8):
        flo(folder / f"{i + 1:03}.flo", flow[i])
    for i in range(9):
        np.save(folder / f"depth{i}.npy", depth[i])
    fields = [f"flow={flow_files}", "tracks=tracks.npy", "visible=seen.npy"]
    fields += ["depth=depth{frame}.npy", "depths=depth{frame}.npy"]
    command = f"psi-decode {cutting} --budget 0.0003 v.mkv | psi-attach" + " --field {}" * 5
    parts = records(command, *fields, cwd=folder)
    assert len(parts) > 2
    for part in parts:
        rows = part["indices"]
        assert_same(part["flow"], flow[rows[:-1]])
        assert_same(part["tracks"], tracks[:, rows])
        assert_same(part["visible"], tracks[:, rows, 0] > 2, np.uint8)
        assert_same(part["depths"], depth[rows])
        if part["start"] == 0:
            assert_same(part["depth"], depth[rows[0]])
        else:
            assert "depth" not in part


def test_with_a_gap_flow_must_be_the_clips_own(folder):
    flow = floats(8, HEIGHT, WIDTH, 2)
    np.save(folder / "whole.npy", flow)
    np.save(folder / "v.mkv#0.npy", flow[:2])
    command = "psi-decode --gap 0.4 --frames 3 v.mkv | psi-attach --field {}"
    assert "from frame 0 to 4" in refusal(command, "flow=whole.npy", cwd=folder)
    assert_same(records(command, "flow={key}.npy", cwd=folder)[0]["flow"], flow[:2])
