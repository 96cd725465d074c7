"""Still pictures as cameras, scanners and laboratories save them."""

import struct

import numpy as np
import pytest
from footage import difference, ffmpeg, flat, noise, picture, quadrants
from PIL import Image, ImageCms, ImageOps
from support import ROOT, attempt, records, refusal

PIXELS = noise(32, 48, 3)


def decode(path):
    """The same from the file and from a pipe."""
    (named,), (piped,) = records("psi-decode {}", path), records("cat {} | psi-decode", path)
    assert np.array_equal(named["frames"], piped["frames"])
    (frame,) = named["frames"]
    return frame


def tiff(path, pixels, tile=16):
    """Tiled, uncompressed, and in the array's own sample format."""
    pixels = np.atleast_3d(pixels)
    height, width, channels = pixels.shape
    tiles = [
        pixels[y : y + tile, x : x + tile].tobytes()
        for y in range(0, height, tile)
        for x in range(0, width, tile)
    ]
    places = 8 + len(tiles[0]) * np.arange(len(tiles) + 1)
    lists = np.array([places[:-1], np.diff(places)], "<u4")
    tags = {256: width, 257: height, 258: 8 * pixels.itemsize, 262: 2 if channels == 3 else 1}
    tags |= {
        277: channels,
        322: tile,
        323: tile,
        324: places[-1],
        325: places[-1] + lists[0].nbytes,
    }
    tags[339] = "uif".index(pixels.dtype.kind) + 1
    entries = [
        struct.pack("<HHII", tag, 4, len(tiles) if tag in (324, 325) else 1, value)
        for tag, value in tags.items()
    ]
    head = b"II*\0" + struct.pack("<I", places[-1] + lists.nbytes)
    count = struct.pack("<H", len(entries))
    path.write_bytes(b"".join([head, *tiles, lists.tobytes(), count, *entries, bytes(4)]))
    return path


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f4", 1)])
@pytest.mark.parametrize("channels", [1, 3])
def test_tiles_in_each_sample_format(tmp_path, dtype, white, channels):
    pixels = PIXELS[..., :channels]
    path = tiff(tmp_path / "a.tif", (pixels * (white / 255) + (white > 1) / 2).astype(dtype))
    assert difference(decode(path), pixels).max() == 0


@pytest.mark.parametrize("dtype", ["f4", "i2", "u4"])
def test_measurements_are_not_shown_as_brightness(tmp_path, dtype):
    path = tiff(tmp_path / "a.tif", PIXELS[..., 0].astype(dtype))
    assert "from 0 to 255, are not" in refusal("psi-decode {}", path)


@pytest.mark.parametrize("kind", ["jpg", "png", "tiff", "bmp"])
def test_unequal_dpi_stretches_nothing(tmp_path, kind):
    path = picture(tmp_path / f"a.{kind}", PIXELS, dpi=(300, 72))
    assert np.array_equal(decode(path), Image.open(path))


@pytest.mark.parametrize("kind", ["png", "tiff"])
@pytest.mark.parametrize("orientation", [2, 5, 6, 8])
def test_orientation(tmp_path, kind, orientation):
    image = Image.fromarray(PIXELS)
    image.getexif()[0x0112] = orientation
    image.save(tmp_path / f"a.{kind}", exif=image.getexif())
    assert np.array_equal(decode(tmp_path / f"a.{kind}"), ImageOps.exif_transpose(image))


@pytest.mark.parametrize("name", ["a.heic", "a.jpg"])
def test_heic(tmp_path, name):
    (tmp_path / name).write_bytes((ROOT / "tests/fixtures/quadrants.heic").read_bytes())
    assert difference(decode(tmp_path / name), quadrants(64, 96)).mean() < 3


def test_a_thumbnail_that_comes_first_is_not_the_picture(tmp_path):
    path = tmp_path / "a.tif"
    picture(path, noise(8, 12, 3), save_all=True, append_images=[Image.fromarray(PIXELS)])
    assert np.array_equal(decode(path), PIXELS)


@pytest.mark.parametrize("kind", ["tif", "webp"])
def test_a_stack_is_not_taken_for_its_first_picture(tmp_path, kind):
    path = tmp_path / f"a.{kind}"
    picture(path, quadrants(), save_all=True, append_images=[Image.fromarray(PIXELS)])
    assert "several pictures" in refusal("psi-decode {}", path)


@pytest.mark.parametrize("kind", ["jpg", "tiff"])
def test_cmyk(tmp_path, kind):
    Image.fromarray(noise(32, 48, 4), "CMYK").save(path := tmp_path / f"a.{kind}")
    assert difference(decode(path), Image.open(path).convert("RGB")).max() <= 1


@pytest.mark.parametrize("kind", ["png", "tiff"])
def test_a_colour_profile_is_applied(tmp_path, kind):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    for profile, shown in (srgb, PIXELS), (swapped, PIXELS[..., ::-1]), (srgb[:200], PIXELS):
        path = picture(tmp_path / f"a.{kind}", PIXELS, icc_profile=profile)
        assert difference(decode(path), shown).max() <= 1


@pytest.mark.parametrize("layout", ["yuv420p", "yuv444p"])
def test_a_videos_frame_saved_as_tiff(tmp_path, layout):
    colour = picture(tmp_path / "a.png", flat((200, 70, 40))[0])
    ffmpeg("-i", colour, f"-pix_fmt {layout}", tmp_path / "a.tif")
    assert difference(decode(tmp_path / "a.tif"), (200, 70, 40)).max() <= 3


def test_exr_is_linear_light(tmp_path):
    light = np.full((3, 8, 8), 0.2159, "<f4")  # sRGB's level 128
    ffmpeg("-f rawvideo -pix_fmt gbrpf32le -s 8x8 -i -", tmp_path / "a.exr", stdin=light.tobytes())
    assert difference(decode(tmp_path / "a.exr"), 128).max() <= 1


def test_a_jpeg_with_a_harmless_quirk(tmp_path):
    data = picture(tmp_path / "a.jpg", flat(90)[0]).read_bytes()
    (tmp_path / "a.jpg").write_bytes(data.replace(b"\xff\xda", b"\0\0\xff\xda"))
    assert difference(decode(tmp_path / "a.jpg"), 90).max() <= 1
    assert attempt("psi-decode {}", tmp_path / "a.jpg").stderr == b""


def test_brackets_in_a_name_are_no_options(tmp_path):
    picture(tmp_path / "a.jpg", flat(0)[0])
    picture(tmp_path / "a.jpg[shrink=2]", PIXELS, format="png")
    assert np.array_equal(decode(tmp_path / "a.jpg[shrink=2]"), PIXELS)


def test_a_drawing_that_refers_to_another_file_is_not_followed(tmp_path):
    picture(tmp_path / "other.png", flat(200)[0])
    (tmp_path / "a.png").write_text(
        '<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg" width="48" height="32">'
        f'<image href="file://{tmp_path}/other.png" width="48" height="32"/></svg>'
    )
    assert "a.png: " in refusal("psi-decode a.png", cwd=tmp_path)


@pytest.mark.parametrize(
    ("name", "pixels", "clips"),
    [
        ("IMG_000{}.JPG", lambda i: flat(100 + i)[0], 3),
        ("{:012}.jpg", lambda i: flat(100, 1, 32 + i)[0], 3),
        ("{:05}.jpg", lambda i: np.roll(quadrants(), i, 1), 1),
        ("img_{:05}.jpg", lambda i: flat(200 if i else 0)[0], 1),
        ("frame-{}.color.png", lambda i: flat(100 * i)[0], 1),
    ],
)
def test_photographs_are_told_from_frames(tmp_path, name, pixels, clips):
    for i in range(3):
        picture(tmp_path / name.format(i), pixels(i))
    assert [len(r["frames"]) for r in records("psi-decode {}", tmp_path)] == [3 // clips] * clips


def test_numbered_pictures_that_are_not_alike_need_a_word_from_the_user(tmp_path):
    for i in range(3):
        picture(tmp_path / f"{i}.png", flat(100 * i)[0])
    assert "give --fps RATE if they are one clip, or name" in refusal("psi-decode {}", tmp_path)
    for words, clips in ("--fps 5 .", 1), ("--clip .", 1), ("./*", 3):
        assert len(records(f"psi-decode {words}", cwd=tmp_path)) == clips


@pytest.mark.parametrize("size", ["16", "33x7", "101"])
def test_a_picture_is_scaled_as_a_frame_is(tmp_path, size):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    (named,) = records("psi-decode --size {} a.png", size, cwd=tmp_path)
    (piped,) = records("psi-decode --size {} <a.png", size, cwd=tmp_path)
    assert np.array_equal(named["frames"], piped["frames"])


def test_an_animation_named_as_a_picture_keeps_its_frames(tmp_path):
    frames = [Image.fromarray(PIXELS // step) for step in (1, 2, 3)]
    frames[0].save(tmp_path / "a.png", save_all=True, append_images=frames[1:], duration=100)
    (clip,) = records("psi-decode {}", tmp_path / "a.png")
    assert np.array_equal(clip["frames"], list(map(np.asarray, frames)))


@pytest.mark.parametrize(
    ("name", "used", "unused"), [("a.png", "vips", "avcodec"), ("a.gif", "avcodec", "vips")]
)
def test_only_the_library_that_reads_a_file_is_loaded(tmp_path, name, used, unused):
    Image.fromarray(PIXELS).save(tmp_path / name)
    loaded = attempt("LD_DEBUG=files psi-decode --size 16 {}", tmp_path / name).stderr.decode()
    assert f"file=lib{used}.so" in loaded and f"file=lib{unused}.so" not in loaded
