"""psi-attach on clips that are scaled, and with poses that have times of their own."""

import numpy as np
import pytest
from footage import noise, picture, ramp, video
from support import attempt, records, refusal, unpack

SCALED = "psi-decode --size 24x8 a.mkv | psi-attach"  # by a half and a quarter


@pytest.fixture
def folder(tmp_path, monkeypatch):
    video(tmp_path / "a.mkv", ramp(3))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_planes_of_either_size_fit_a_scaled_clip(folder):
    labels = np.zeros((32, 48), np.uint8)
    labels[8:16, 10:20] = 1
    np.save("flow.npy", np.full((2, 32, 48, 2), 8, np.float32))
    np.save("small.npy", np.full((2, 8, 24, 2), 8, np.float32))
    np.save("depth.npy", labels + np.float32(1))
    picture(folder / "mask.png", labels)
    fields = ["truth.flow=flow.npy", "flow=small.npy", "depth=depth.npy", "segments=mask.png"]
    (clip,) = records(f"{SCALED} --field {' --field '.join(fields)}")
    assert clip["unscaled"].tolist() == [32, 48]
    assert clip["truth.flow"].shape == (2, 8, 24, 2)
    assert (clip["truth.flow"] == (4, 2)).all() and (clip["flow"] == 8).all()
    assert np.array_equal(clip["segments"], labels[None, 2::4, 1::2])
    assert np.array_equal(clip["depth"], labels[2::4, 1::2] + 1)


@pytest.mark.parametrize("table", ["40 40 23 17", "20 10 11.5 4.25"])
def test_intrinsics_of_either_picture_fit_a_scaled_clip(folder, table):
    (folder / "k.txt").write_text(table)
    (clip,) = records(f"{SCALED} --field intrinsics=k.txt")
    assert clip["intrinsics"].tolist() == [20, 10, 11.5, 4.25]


def test_places_are_scaled_when_they_are_said_to_be_the_sources(folder):
    (folder / "p.csv").write_text("x,y,dx,dy\n40,20,4,4\n")
    (folder / "t.csv").write_text("track,frame,x,y\n0,0,40,20\n0,1,42,24\n0,2,4,4\n")
    fields = ["--field points=p.csv", "--field pokes=p.csv", "--field tracks=t.csv"]
    (clip,) = records(f"{SCALED} --source-pixels {' '.join(fields)}")
    assert clip["points"].tolist() == [[20, 5]]
    assert clip["pokes"].tolist() == [[[20, 5, 2, 1]]]
    assert clip["tracks"].tolist() == [[[20, 5], [21, 6], [2, 1]]]
    for field in fields:
        assert "--source-pixels" in refusal(f"psi-attach {field} <(psi-decode --size 24x8 a.mkv)")
    picture(folder / "b.png", noise(4, 4, 3))
    joined = "<(psi-decode --clip --size 24x8 a.mkv b.png)"
    assert "one size" in refusal(f"psi-attach --source-pixels {fields[0]} {joined}")


START = 1305031102.0


def write_trajectory(times, header="timestamp tx ty tz qx qy qz qw"):
    """The camera moves forward at 2 m/s and rolls at 1 radian a second."""
    rows = [[START + t, 0, 0, 2 * t, 0, 0, np.sin(t / 2), np.cos(t / 2)] for t in times]
    np.savetxt("poses.txt", rows, fmt="%.6f", header=header)


def steps(*seconds):
    return pytest.approx(np.array([[0, 0, 2 * t, 0, 0, t] for t in seconds]), abs=1e-4)


@pytest.mark.parametrize("header", ["timestamp tx ty tz qx qy qz qw", "ground truth"])
@pytest.mark.parametrize("rate", [3, 100])
def test_a_tum_sequence_gets_its_poses_by_time(folder, header, rate):
    write_trajectory(np.arange(0, 2, 1 / rate), header)
    for time in (-0.2, 0.013, 0.046, 0.101, 0.512, 0.9):
        picture(folder / f"rgb/{START + time:.6f}.png", noise(4, 4, 3))
    result = attempt("psi-decode --frames 3 rgb | psi-attach --field camera=poses.txt")
    _, early, late, _ = unpack(result.stdout)
    assert "camera" not in early and late["camera"] == steps(0.411, 0.388)
    assert result.returncode == 0 and b"1 of 2 records have no field 'camera'" in result.stderr


def test_a_video_is_matched_by_the_clock_that_is_given(folder):
    write_trajectory([*np.arange(0, 1, 0.01), *np.arange(2, 3, 0.01)])
    command = "psi-attach --field camera=poses.txt <(psi-decode --frames 2 a.mkv)"
    assert "poses a second, for 10 frames; --clock" in refusal(command)
    assert records(f"{command} --clock first")[0]["camera"] == steps(0.1)
    assert records(f"{command} --clock {START + 2.005}")[0]["camera"] == steps(0.1)
    assert records(f"{command} --clock none")[0]["camera"] == steps(0.01)
    for start in (START + 0.95, 0):
        assert "do not cover" in refusal(f"{command} --clock {start}")
    assert "--clock" in refusal(f"{command} --clock soon", status=2)
