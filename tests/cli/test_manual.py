"""Runs the commands of psi(7) and the README as they are printed, on small inputs."""

import json
import re

import pytest
from footage import picture, video
from PIL import Image
from support import ROOT, records, run

# A later option overrides an earlier one, so these cut the long runs short and hide no mistake.
SHORTER = """
set -eu
psi-synth() {
    case "$*" in *--count*) set -- "$@" --count 2 ;; esac
    command psi-synth "$@"
}
psi-train() {
    case "$*" in *--evaluate*) ;; *) set -- "$@" --steps 1 --batch 1 ;; esac
    command psi-train "$@" --validate-count 1
}
psi-sample() { command psi-sample "$@" --sequential 0; }
psi-segment() { command psi-segment "$@" --zooms 0; }
psi-plan() { command psi-plan "$@" --candidates 2 --rounds 1; }
"""
VIDEOS = 8


@pytest.fixture
def home(tmp_path):
    """A folder with the files that the examples name."""
    (scene,) = records("psi-synth --kind tabletop --seed 11 --size 320")
    frames = scene["frames"]
    video(tmp_path / "walk.mp4", frames, options="-pix_fmt yuv420p")
    picture(tmp_path / "desk.jpg", frames[0])
    picture(tmp_path / "a.png", frames[0, ::4, ::4])
    picture(tmp_path / "b.png", frames[1, ::4, ::4])
    (tmp_path / "now.png").symlink_to("a.png")
    (tmp_path / "goal.png").symlink_to("b.png")
    (tmp_path / "videos").mkdir()
    (tmp_path / "logs").mkdir()
    clip = video(tmp_path / "clip.mkv", frames[:, ::10, ::10], rate=5)
    for number in range(VIDEOS):
        (tmp_path / f"videos/{number}.mkv").hardlink_to(clip)
        (tmp_path / f"logs/{number}.csv").write_text("time,grip,vx,vy\n0,1,0.5,0\n0.2,1,0,0.5\n")
    (tmp_path / "clips").symlink_to("videos")
    return tmp_path


def follow(blocks, home):
    """The commands' output, once each file that they name after -o is found."""
    script = "\n".join(blocks)
    shown = run("bash -o pipefail -c {}", SHORTER + script, cwd=home).decode()
    for name in re.findall(r" -o ([\w.]+)(?:\s|$)", script):
        assert (home / name).exists()
    return shown


def test_the_overview_leads_from_a_first_result_to_a_trained_model(home):
    page = (ROOT / "man/psi.7").read_text().replace("\\e", "\\")
    shown = follow(re.findall(r"^\.Bd -literal[^\n]*\n(.*?)^\.Ed", page, re.M | re.S), home)
    assert Image.open(home / "mug.png").size == (320, 320)
    held, train = (records("cat {}", home / name) for name in ("held.psi", "train.psi"))
    assert held and len(held) + len(train) == VIDEOS
    before, after = (json.loads(line) for line in shown.splitlines() if line.startswith("{"))
    assert after["loss"] < before["loss"]  # the videos are all alike
    assert records("cat plan.psi", cwd=home)[0]["plan.actions"].shape == (3, 2)
    assert len(records("psi-decode tuned.mp4", cwd=home)[0]["frames"]) == 2


def test_the_grid_of_settings_in_psi_evals_page(tmp_path):
    page = (ROOT / "man/psi-eval.1").read_text().replace("\\e", "\\")
    recipe = re.search(r"^runs :=.*?(?=^\.Ed)", page, re.M | re.S)[0]
    (tmp_path / "Makefile").write_text(recipe.replace("--count 100", "--count 2"))
    shown = run("make", cwd=tmp_path).decode()
    assert len(re.findall(r"^point_iou .* directions=\d zooms=\d$", shown, re.M)) == 6
    assert "directions=8" in (tmp_path / "grid.svg").read_text()


def test_the_pipelines_of_the_readme(home):
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)
    pipelines = [block for block in blocks if block.startswith("psi-")]
    assert pipelines
    follow(pipelines, home)
