"""The kinds of file that video readers commonly get wrong."""

import os
import socket
import struct
import zlib

import numpy as np
import pytest
from footage import (
    H264,
    difference,
    ffmpeg,
    flat,
    noise,
    numbers,
    picture,
    quadrants,
    ramp,
    video,
)
from PIL import Image, ImageOps
from support import attempt, records, refusal, unpack

COLOUR = (200, 70, 40)
VP9 = "-c:v libvpx-vp9 -lossless 1"


def decode(path, options=""):
    (clip,) = records(f"psi-decode {options} {{}}", path)
    return clip


def png(width, height, rows, interlace=0):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, interlace)
    data = b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(data) + chunk(b"IEND")


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), lambda p: np.rot90(p, -1)),
        ((-1, 0, 0, -1), lambda p: np.rot90(p, 2)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, 1), np.fliplr),
        ((0, 1, 1, 0), lambda p: p.swapaxes(0, 1)),
    ],
)
def test_display_matrix(tmp_path, matrix, shown):
    path = video(tmp_path / "a.mp4", np.stack([quadrants()] * 2), H264)
    data = bytearray(path.read_bytes())
    a, b, c, d = (n << 16 for n in matrix)
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    assert difference(decode(path)["frames"][1], shown(quadrants())).mean() < 6


@pytest.mark.parametrize("name", ["a.jpg", "a.webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = picture(tmp_path / name, quadrants(), exif=exif, subsampling=0, lossless=True)
    upright = ImageOps.exif_transpose(Image.open(path))
    assert difference(decode(path)["frames"][0], upright).max() < 4


def test_variable_frame_rate(tmp_path):
    pause = "-vf setpts=PTS+gte(N\\,4)*1.1/TB -fps_mode passthrough"
    path = video(tmp_path / "a.mkv", ramp(10), f"{pause} {H264}")
    assert decode(path)["times"] == pytest.approx([0, 0.1, 0.2, 0.3, *np.arange(15, 21) / 10])
    assert numbers(decode(path, "--gap 0.3")["frames"]) == [0, 3, 4, 7]


def test_non_square_pixels(tmp_path):
    path = video(tmp_path / "a.mp4", quadrants()[None], f"-vf setsar=2 {H264}")
    assert difference(decode(path)["frames"][0], quadrants(32, 96)).mean() < 6
    assert decode(path, "--size 16")["frames"].shape == (1, 16, 48, 3)


@pytest.mark.parametrize("levels", ["tv", "pc"])
@pytest.mark.parametrize("matrix", ["smpte170m", "bt709"])
@pytest.mark.parametrize(
    "codec",
    [H264, f"{VP9} -pix_fmt yuv420p", f"{VP9} -pix_fmt yuv420p10le"],
    ids=["h264", "vp9", "deep"],
)
def test_range_and_matrix(tmp_path, levels, matrix, codec):
    convert = f"-vf scale=out_color_matrix={matrix}:out_range={levels}:flags=accurate_rnd"
    tags = f"-colorspace {matrix} -color_range {levels}"
    path = video(tmp_path / "a.mkv", flat(COLOUR), f"{convert} {tags} {codec}")
    assert difference(decode(path)["frames"], COLOUR).max() <= 2
    assert difference(decode(path, "--size 10")["frames"], COLOUR).max() <= 2


@pytest.mark.parametrize("curve", ["smpte2084", "arib-std-b67"])
def test_hdr_keeps_middle_tones(tmp_path, curve):
    colour = (140, 90, 60)
    convert = (
        "-vf format=gbrp,zscale=tin=bt709:pin=bt709:min=gbr:rin=pc"
        f":t={curve}:p=bt2020:m=bt2020nc:r=tv:npl=203,format=yuv420p10le"
    )
    tags = f"-color_trc {curve} -color_primaries bt2020 -colorspace bt2020nc"
    path = video(tmp_path / "a.mkv", flat(colour), f"{convert} {tags} {VP9}")
    assert difference(decode(path)["frames"], colour).max() <= 3


def test_hdr_highlights_stay_apart_at_an_odd_size_and_half_tagged(tmp_path):
    frames = np.concatenate([flat(level, 1, 33, 47) for level in (120, 148, 165, 190)])
    tags = "-vf setparams=color_trc=smpte2084 -color_trc smpte2084"
    path = video(tmp_path / "a.mkv", frames, f"{tags} -c:v ffv1 -pix_fmt yuv420p10le")
    shown = decode(path)["frames"]
    assert shown.shape == frames.shape
    assert (np.diff(shown.mean((1, 2, 3))) > 8).all()
    assert shown[-1].min() > 245


@pytest.mark.parametrize("size", [(33, 47), (32, 50), (1, 1)])
def test_odd_sizes(tmp_path, size):
    even = "-vf format=yuv444p,scale,format=yuv420p"  # straight from RGB, FFmpeg spoils the edge
    path = video(tmp_path / "a.webm", flat(COLOUR, 2, *size), f"{even} {VP9}")
    assert difference(decode(path)["frames"], flat(COLOUR, 2, *size)).max() <= 3


def test_no_clip_spans_a_change_of_size(tmp_path):
    halves = [video(tmp_path / f"{h}.ts", ramp(5, h, 48), H264).read_bytes() for h in (32, 64)]
    path = tmp_path / "both.ts"
    path.write_bytes(b"".join(halves))
    first, second = records("psi-decode {}", path)
    assert (first["frames"].shape, second["frames"].shape) == ((5, 32, 48, 3), (5, 64, 48, 3))
    assert (first["key"], second["key"]) == (str(path), f"{path}#5")
    assert second["times"] == pytest.approx(np.arange(5, 10) / 10)
    clips = records("psi-decode --frames 3 --size 16x16 {}", path)
    assert [clip["indices"].tolist() for clip in clips] == [[0, 1, 2], [5, 6, 7]]


def test_an_edit_list_hides_frames(tmp_path):
    ffmpeg("-ss 0.5 -i", video(tmp_path / "a.mp4", ramp(12), H264), "-c copy", tmp_path / "b.mp4")
    clip = decode(tmp_path / "b.mp4")
    assert numbers(clip["frames"]) == list(range(5, 12))
    assert clip["times"] == pytest.approx(np.arange(7) / 10)


def test_the_headers_frame_count_is_not_trusted(tmp_path):
    path = video(tmp_path / "a.avi", ramp(12), "-c:v mjpeg -q:v 2")
    data = bytearray(path.read_bytes())
    for claimed in (3, 500):
        struct.pack_into("<I", data, data.index(b"avih") + 24, claimed)
        struct.pack_into("<I", data, data.index(b"strh") + 40, claimed)
        path.write_bytes(data)
        assert numbers(decode(path)["frames"]) == list(range(12))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("late.mkv", f"{H264} -output_ts_offset 7"),
        ("late.ts", f"{H264} -bf 2"),
        ("live.webm", f"{VP9} -live 1"),
        ("untimed.avi", "-c:v libx264 -crf 8 -pix_fmt yuv420p -x264-params b-adapt=0"),
        ("raw.h264", f"{H264} -bf 2"),
        ("av1.mp4", "-c:v libaom-av1 -cpu-used 8 -crf 0 -pix_fmt yuv420p"),
        ("moving.apng", ""),
    ],
)
def test_every_frame_arrives_on_time(tmp_path, name, options):
    clip = decode(video(tmp_path / name, ramp(12), options))
    assert numbers(clip["frames"]) == list(range(12))
    assert clip["times"] == pytest.approx(np.arange(12) / 10, abs=1e-4)


def test_a_recording_that_begins_between_key_frames(tmp_path):
    data = video(tmp_path / "a.h264", ramp(12), f"{H264} -g 6").read_bytes()
    (tmp_path / "b.h264").write_bytes(data[data.index(b"\0\0\0\1\x41") :])
    assert numbers(decode(tmp_path / "b.h264")["frames"]) == list(range(6, 12))


def test_gif(tmp_path):
    first, *rest = (Image.fromarray(frame) for frame in ramp(3))
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=[100, 300, 100])
    for clip in decode(tmp_path / "a.gif"), *records("cat {} | psi-decode", tmp_path / "a.gif"):
        assert np.array_equal(clip["frames"], ramp(3))
        assert clip["times"] == pytest.approx([0, 0.1, 0.4])


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", "-disposition:0 attached_pic"), ("a.mov", ""), ("a.mkv", "")],
)
def test_a_thumbnail_is_not_the_video(tmp_path, name, options):
    cover = picture(tmp_path / "cover.jpg", noise(96, 96, 3))
    real = video(tmp_path / "real.mp4", ramp(4), H264)
    ffmpeg("-i", cover, "-i", real, f"-map 0 -map 1 -c copy {options}", tmp_path / name)
    assert numbers(decode(tmp_path / name)["frames"]) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "command", ["cat {} | psi-decode", "psi-decode - < {}", "psi-decode <(cat {})"]
)
def test_mp4_with_its_index_last_on_a_pipe(tmp_path, command):
    path = video(tmp_path / "a.mp4", noise(12, 160, 160, 3), H264)
    assert path.read_bytes().rindex(b"moov") > 300_000
    assert np.array_equal(records(command, path)[0]["frames"], decode(path)["frames"])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", H264),
        ("fast.mp4", f"{H264} -movflags faststart"),
        ("a.mkv", H264),
        ("a.avi", "-c:v mpeg4 -q:v 2"),
        ("a.ts", H264),
        ("a.gif", ""),
        ("a.png", "-frames:v 1"),
        ("a.jpg", "-frames:v 1"),
    ],
)
def test_truncated(tmp_path, name, options):
    path = video(tmp_path / name, noise(10, 64, 64, 3), options)
    os.truncate(path, path.stat().st_size * 5 // 8)
    assert f"{name}: the file is truncated" in refusal("psi-decode {}", path)
    assert len(unpack(attempt("psi-decode {}", path).stdout)) == 2


@pytest.mark.parametrize("name", ["a.avi", "a.ts", "a.y4m"])
def test_truncated_where_no_decoder_can_tell(tmp_path, name):
    path = video(tmp_path / name, ramp(10), "-pix_fmt yuv420p")
    assert len(decode(path)["frames"]) == 10
    os.truncate(path, path.stat().st_size - 20)
    assert "truncated" in refusal("psi-decode {}", path)


@pytest.mark.parametrize("kind", ["png", "jpg", "bmp"])
def test_pictures_on_a_pipe(tmp_path, kind):
    paths = [picture(tmp_path / f"{i}.{kind}", frame) for i, frame in enumerate(ramp(3))]
    assert numbers(records("cat {} | psi-decode", paths[1])[0]["frames"]) == [1]
    assert numbers(records("cat {} {} {} | psi-decode", *paths)[0]["frames"]) == [0, 1, 2]


@pytest.mark.parametrize("threads", [1, 4])
def test_damage_in_the_middle(tmp_path, threads):
    path = video(tmp_path / "a.mp4", noise(20, 64, 64, 3), H264)
    data = bytearray(path.read_bytes())
    middle = len(data) * 21 // 40
    data[middle : middle + 200] = bytes(200)
    path.write_bytes(data)
    assert "damaged" in refusal(f"psi-decode --threads {threads} {{}}", path)


def test_files_without_video(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("Some words.\n" * 200)
    cover = picture(tmp_path / "cover.jpg", noise(16, 16, 3))
    ffmpeg("-f lavfi -i sine=d=0.2 -i", cover, "-map 0 -map 1 -c:v copy", tmp_path / "song.mp3")
    assert "empty.mp4: the file is empty" in refusal("psi-decode empty.mp4", cwd=tmp_path)
    assert "notes.txt: not a video" in refusal("psi-decode notes.txt", cwd=tmp_path)
    assert "song.mp3: the file has no video" in refusal("psi-decode song.mp3", cwd=tmp_path)
    assert "standard input: the file is empty" in refusal("psi-decode")


def test_interlaced(tmp_path):
    fields = flat(30, 12, 32, 96)
    for i, field in enumerate(fields):
        field[:, 6 * i : 6 * i + 16] = 220
    woven = fields[::2].copy()
    woven[:, 1::2] = fields[1::2, 1::2]
    marks = "-vf setfield=tff -flags +ildct+ilme"
    clip = decode(video(tmp_path / "a.mp4", woven, f"{marks} {H264}"))
    assert clip["times"] == pytest.approx(np.arange(6) / 10)
    assert (
        difference(clip["frames"], fields[::2]).mean() < difference(woven, fields[::2]).mean() / 4
    )
    progressive = decode(video(tmp_path / "b.mp4", woven, H264))
    assert difference(progressive["frames"], woven).mean() < 2


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "1", "P"])
def test_png_values_are_exact(tmp_path, mode):
    colours = Image.fromarray(noise(33, 47, 4))
    image = colours.convert("RGB").convert(mode) if mode in "1P" else colours.convert(mode)
    image.save(tmp_path / "a.png")
    assert np.array_equal(decode(tmp_path / "a.png")["frames"][0], image.convert("RGB"))


def test_an_interlaced_png_is_not_deinterlaced(tmp_path):
    pixels = noise(16, 16, 3)
    passes = [
        (0, 0, 8, 8),
        (4, 0, 8, 8),
        (0, 4, 4, 8),
        (2, 0, 4, 4),
        (0, 2, 2, 4),
        (1, 0, 2, 2),
        (0, 1, 1, 2),
    ]
    rows = [row for x, y, dx, dy in passes for row in pixels[y::dy, x::dx]]
    (tmp_path / "a.png").write_bytes(png(16, 16, rows, interlace=1))
    assert np.array_equal(decode(tmp_path / "a.png")["frames"][0], pixels)


@pytest.mark.parametrize("kind", ["bmp", "ppm", "tga", "tiff", "webp", "png"])
def test_other_pictures_and_wrong_extensions(tmp_path, kind):
    path = tmp_path / ("a.jpg" if kind == "png" else f"a.{kind}")
    picture(path, noise(9, 11, 3), format=kind, lossless=True)
    assert np.array_equal(decode(path)["frames"][0], noise(9, 11, 3))


def test_a_photo_with_a_second_picture_inside_is_one_frame(tmp_path):
    path = picture(tmp_path / "a.jpg", quadrants())
    path.write_bytes(path.read_bytes() + picture(tmp_path / "b.jpg", noise(8, 8)).read_bytes())
    assert decode(path)["frames"].shape == (1, 32, 48, 3)


@pytest.mark.parametrize("size", [(16385, 1), (17000, 15000), (60000, 60000)])
def test_a_picture_past_the_limit(tmp_path, size):
    (tmp_path / "a.png").write_bytes(png(*size, [noise(size[0], 3)]))
    assert "16384 pixels a side" in refusal("psi-decode {}", tmp_path / "a.png")


@pytest.mark.parametrize(
    "name", ["a b.png", "pipe:0.png", "concat:a.png", "été.png", "%d.png", "-dash.png", "[a]*.png"]
)
def test_names_are_literal(tmp_path, name):
    for decoy in ("1.png", "a.png"):
        picture(tmp_path / decoy, flat(0)[0])
    picture(tmp_path / name, quadrants())
    (clip,) = records("psi-decode -- {}", name, cwd=tmp_path)
    assert clip["key"] == name
    assert np.array_equal(clip["frames"][0], quadrants())


def test_nothing_is_opened_but_the_named_file(tmp_path):
    video(tmp_path / "other.ts", ramp(3), H264)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
        scripts = {
            "remote.m3u8": playlist.format(url),
            "local.mp4": playlist.format("other.ts"),
            "script.mp4": "ffconcat version 1.0\nfile other.ts\n",
        }
        for name, text in scripts.items():
            (tmp_path / name).write_text(text)
            assert name in refusal("psi-decode {}", name, cwd=tmp_path)
        assert "No such file" in refusal("psi-decode {}", url)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
