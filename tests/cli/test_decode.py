"""How psi-decode cuts, scales, joins and names clips."""

import os

import numpy as np
import pytest
from footage import H264, difference, flat, noise, numbers, picture, quadrants, ramp, video
from hypothesis import given
from hypothesis import strategies as st
from support import attempt, records, refusal, unpack

FRAME_MIB = (32 * 48 * 3 + 16) / 2**20


@pytest.fixture(scope="module")
def twenty(tmp_path_factory):
    return video(tmp_path_factory.mktemp("decode") / "twenty.mkv", ramp(20))


def cut(options, path):
    return [numbers(clip["frames"]) for clip in records(f"psi-decode {options} {{}}", path)]


def numbered_pictures(folder, names):
    for name, frame in zip(names, ramp(len(names)), strict=True):
        picture(folder / name, frame)


def test_a_video_is_one_clip(twenty):
    (clip,) = records("psi-decode {}", twenty)
    assert clip["key"] == clip["source"] == str(twenty)
    assert (clip["start"], clip["last"]) == (0, True)
    assert np.array_equal(clip["frames"], ramp(20))
    assert clip["times"] == pytest.approx(np.arange(20) / 10)
    assert clip["indices"].tolist() == list(range(20))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--frames 8", [list(range(8)), list(range(8, 16))]),
        ("--frames 2 --count 2", [[0, 1], [2, 3]]),
        ("--frames 3 --stride 1 --count 3", [[0, 1, 2], [1, 2, 3], [2, 3, 4]]),
        ("--frames 2 --stride 9", [[0, 1], [9, 10], [18, 19]]),
        ("--gap 0.5", [[0, 5, 10, 15]]),
        ("--gap 0.25", [[0, 3, 5, 8, 10, 13, 15, 18]]),
        ("--gap 0.001", [list(range(20))]),
        ("--start 1.7", [[17, 18, 19]]),
        ("--start 0.25 --gap 0.2 --frames 6 --count 1", [[3, 5, 7, 9, 11, 13]]),
    ],
)
def test_picks_frames(twenty, options, expected):
    assert cut(options, twenty) == expected


def test_keys_end_in_the_first_frames_index(twenty):
    clips = records("psi-decode --frames 2 --gap 0.4 {}", twenty)
    assert [clip["key"] for clip in clips] == [f"{twenty}#0", f"{twenty}#8"]
    assert clips[1]["times"] == pytest.approx([0.8, 1.2])


@given(st.integers(0, 22), st.none() | st.integers(1, 20), st.integers(1, 9))
def test_parts_join_into_the_same_clips(twenty, room, length, stride):
    options = f"--frames {length} --stride {stride}" if length else ""
    clips = []
    for part in records(f"psi-decode {options} --budget {(room + 0.5) * FRAME_MIB} {{}}", twenty):
        frames = numbers(part["frames"])
        assert frames == part["indices"].tolist()
        assert min(2, length or 2) <= len(frames) <= max(2, room)
        if part["start"] == 0:
            clips.append({"key": part["key"], "frames": frames[:1], "last": False})
        clip = clips[-1]
        assert (clip["key"], clip["last"]) == (part["key"], False)
        assert clip["frames"][part["start"] :] == frames[:1]
        clip.update(frames=clip["frames"] + frames[1:], last=part["last"])
    starts = range(0, 21 - (length or 20), stride)
    assert [c["frames"] for c in clips] == [list(range(s, s + (length or 20))) for s in starts]
    assert all(clip["last"] for clip in clips)


def test_count_stops_before_the_next_file(twenty):
    assert len(records("psi-decode --count 1 {} missing.mp4", twenty)) == 1


def test_count_stops_an_endless_pipe():
    endless = "ffmpeg -v quiet -f lavfi -i testsrc=s=64x48 -pix_fmt yuv420p -f yuv4mpegpipe -"
    (clip,) = records(f"psi-decode --frames 3 --count 1 < <({endless})")
    assert clip["frames"].shape == (3, 48, 64, 3)


@pytest.mark.parametrize(
    ("size", "shape"), [("16", (16, 24)), ("64", (64, 96)), ("20x40", (40, 20))]
)
def test_size_scales_the_whole_picture(tmp_path, size, shape):
    (clip,) = records(f"psi-decode --size {size} {{}}", picture(tmp_path / "a.png", quadrants()))
    assert clip["frames"].shape == (1, *shape, 3)
    assert np.median(difference(clip["frames"][0], quadrants(*shape))) <= 1


def test_shrinking_averages(tmp_path):
    (clip,) = records("psi-decode --size 8 {}", picture(tmp_path / "a.png", noise(128, 128, 3)))
    assert difference(clip["frames"], 128).max() < 20


def test_clip_joins_pictures_and_videos(tmp_path, twenty):
    first = picture(tmp_path / "a.png", ramp(31)[30])
    (clip,) = records("psi-decode --clip --fps 2 {0} {1} {0}", first, twenty)
    assert clip["key"] == str(first)
    assert numbers(clip["frames"]) == [30, *range(20), 30]
    assert clip["times"] == pytest.approx([0, *(0.5 + np.arange(21) / 10)])


def test_clip_names_files_of_differing_size(tmp_path):
    picture(tmp_path / "a.png", noise(8, 12, 3))
    picture(tmp_path / "b.png", noise(8, 10, 3))
    message = refusal("psi-decode --clip a.png b.png -o out.psi", cwd=tmp_path)
    assert "a.png is 12x8 but b.png is 10x8" in message
    assert not (tmp_path / "out.psi").exists()
    (clip,) = records("psi-decode --clip --size 6x4 a.png b.png", cwd=tmp_path)
    assert clip["frames"].shape == (2, 4, 6, 3)


def test_clips_of_fixed_length_span_no_cut(tmp_path):
    frames = np.concatenate([flat((200, 60, 60), 5), flat((60, 140, 60), 4)])
    path = video(tmp_path / "cut.mp4", frames, H264)

    def indices(options):
        return [c["indices"].tolist() for c in records(f"psi-decode {options} {{}}", path)]

    assert indices("--frames 2") == [[0, 1], [2, 3], [5, 6], [7, 8]]
    assert indices("--frames 2 --gap 0.2") == [[0, 2], [6, 8]]
    assert indices("--frames 3 --span-cuts") == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
    assert indices("") == [list(range(9))]
    assert "without a cut" in refusal("psi-decode --frames 6 {}", path)


def test_steady_fast_change_is_no_cut(tmp_path):
    path = video(tmp_path / "busy.mkv", noise(12, 32, 48, 3))
    assert len(records("psi-decode --frames 3 {}", path)) == 4


def test_numbered_pictures_are_one_clip_in_natural_order(tmp_path):
    numbered_pictures(tmp_path, ["f1.png", "f2.png", "f9.png", "f010.png", "f11.png", "f100.png"])
    (tmp_path / "._f1.png").write_text("a resource fork")
    (tmp_path / "notes.txt").write_text("not a picture")
    (clip,) = records("psi-decode {}", tmp_path)
    assert (clip["key"], numbers(clip["frames"])) == (str(tmp_path), list(range(6)))
    assert cut("--frames 2 --gap 0.08", tmp_path) == [[0, 2]]


def test_other_folders_give_a_clip_for_each_file(tmp_path, twenty):
    numbered_pictures(tmp_path / "in", ["cat.png", "dog.JPG", "walk/1.png", "walk/2.png"])
    for name in ("v10.mkv", "v9.mkv"):
        os.symlink(twenty, tmp_path / "in" / name)
    os.symlink("..", tmp_path / "in/walk/loop")
    keys = [clip["key"] for clip in records("psi-decode in/", cwd=tmp_path)]
    assert keys == ["in/cat.png", "in/dog.JPG", "in/v9.mkv", "in/v10.mkv", "in/walk"]


def test_a_bad_frame_of_a_folder_is_left_out(tmp_path):
    numbered_pictures(tmp_path, [f"{i}.png" for i in range(6)])
    (tmp_path / "3.png").write_bytes(b"")
    (clip,) = records("psi-decode --skip-bad {}", tmp_path)
    assert numbers(clip["frames"]) == clip["indices"].tolist() == [0, 1, 2, 4, 5]
    assert cut("--skip-bad --frames 2", tmp_path) == [[0, 1], [4, 5]]


@pytest.mark.parametrize(("option", "status"), [("", 1), ("--skip-bad", 0)])
def test_a_bad_file_loses_no_good_work(tmp_path, twenty, option, status):
    good = picture(tmp_path / "a.png", noise(4, 4, 3))
    result = attempt(f"psi-decode {option} {{}} gone.mp4 {{}}", twenty, good)
    _, *clips, end = unpack(result.stdout)
    assert [clip["key"] for clip in clips] == [str(twenty), str(good)]
    assert (result.returncode, end["skipped"]) == (status, 1)
    assert result.stderr == b"psi-decode: gone.mp4: No such file or directory\n"


def test_a_file_that_goes_bad_late_ends_its_clip(tmp_path):
    frames = noise(20, 32, 48, 3)
    path = video(tmp_path / "cut.mkv", frames)
    os.truncate(path, path.stat().st_size * 3 // 4)
    result = attempt("psi-decode --threads 1 --budget 0.02 {}", path)
    _, *parts, end = unpack(result.stdout)
    assert [part["last"] for part in parts] == [False] * (len(parts) - 1) + [True]
    assert len(parts) > 2
    assert all(np.array_equal(part["frames"], frames[part["indices"]]) for part in parts)
    assert (result.returncode, end["skipped"]) == (1, 1)


def test_an_input_that_gives_no_clip_is_named(tmp_path, twenty):
    assert "too short for a clip of 21 frames" in refusal("psi-decode --frames 21 {}", twenty)
    assert "ends at 2 s" in refusal("psi-decode --start 5 {}", twenty)
    assert "no pictures or videos" in refusal("psi-decode {}", tmp_path)


@pytest.mark.parametrize(
    "options", ["--size 0", "--size 4x", "--size 99999", "--size 8:8", "--frames 0", "--stride 2"]
)
def test_usage_errors(options):
    assert options.split()[0] in refusal(f"psi-decode {options} a.mp4", status=2)
