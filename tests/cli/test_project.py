"""The demo and the manual's lists."""

import re
import shutil

from PIL import Image
from support import BUILD, ROOT, records, run

TOOLS = sorted(path.stem for path in (ROOT / "tools").glob("*.c"))


def test_the_demo_takes_a_video_with_any_name(tmp_path):
    video = tmp_path / "it's $(a) clip.mp4"
    run("psi-synth --kind tabletop --seed 21 --frames 8 --speed 0.5 | psi-render -o {}", video)
    shown = run("{} {} {}", ROOT / "pipelines/demo.sh", tmp_path / "out", video).decode()
    assert "psi-kltrace" in shown and "psi-synth" not in shown
    for name in ("motion", "objects", "tracks", "futures"):
        assert Image.open(tmp_path / f"out/{name}.png").height >= 128
    (clip,) = records("psi-decode {}", tmp_path / "out/tracks.mp4")
    assert len(clip["frames"]) == 8


def test_without_the_encoder_the_demo_says_what_it_left_out(tmp_path):
    video, out = tmp_path / "clip.mp4", tmp_path / "out"
    run("psi-synth --kind tabletop --seed 21 --size 64 --frames 9 | psi-render -o {}", video)
    shown = run(
        "PSI_ENCODER={} {} {} {}", tmp_path, ROOT / "pipelines/demo.sh", out, video
    ).decode()
    assert "left out" in shown and "fetch-encoder" in shown and "objects.png" not in shown
    assert {path.stem for path in out.glob("*.png")} == {"motion", "tracks", "futures"}


def test_each_tools_page_lists_its_options(tmp_path):
    for tool in TOOLS:
        page = ROOT / f"man/{tool}.1"
        copy = shutil.copy(page, tmp_path)
        run("{} {} {}", ROOT / "man/update-options", BUILD / "bin", copy)
        assert (tmp_path / page.name).read_text() == page.read_text(), f"run make man for {tool}"
        assert ".It Fl -version" in page.read_text()


def test_the_overview_names_every_page():
    overview = (ROOT / "man/psi.7").read_text()
    pages = {f"Xr {page.stem} {page.suffix[1:]}" for page in ROOT.glob("man/*.[1-9]")}
    assert {page for page in pages if page not in overview} <= {"Xr psi 7"}


def test_the_gallery_shows_every_picture_with_its_command():
    page = run("man/pictures/gallery pipelines/pictures.d/*.sh", cwd=ROOT).decode()
    assert page == (ROOT / "man/pictures/README.md").read_text(), "run make pictures"
    shown = re.findall(r"\]\((\S+\.jpg)\)", page)
    assert sorted(shown) == sorted(path.name for path in ROOT.glob("man/pictures/*.jpg"))
