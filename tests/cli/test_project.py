"""The demo, the installed tree and the manual."""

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


def test_an_installed_tree_finds_its_starter_wherever_it_is(tmp_path):
    run(
        "make -C {} install BUILD={} DESTDIR={} PREFIX=/opt/psi",
        ROOT,
        BUILD.relative_to(ROOT),
        tmp_path,
    )
    moved = (tmp_path / "opt/psi").rename(tmp_path / "moved")
    assert not (moved / "share/psi/starter.safetensors").is_symlink()
    (out,) = records("psi-synth | {}", moved / "bin/psi-tokenize", cwd=tmp_path)
    assert out["codes.rgb"].shape == (2, 16, 16, 4)
    assert all((moved / f"share/man/man1/{tool}.1").exists() for tool in TOOLS)


def test_each_tools_page_lists_its_options(tmp_path):
    for tool in TOOLS:
        page = ROOT / f"man/{tool}.1"
        copy = shutil.copy(page, tmp_path)
        run("{} {} {}", ROOT / "scripts/update-man", BUILD / "bin", copy)
        assert (tmp_path / page.name).read_text() == page.read_text(), f"run make man for {tool}"
        assert ".It Fl -version" in page.read_text()
