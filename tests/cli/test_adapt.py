"""The recipe of psi-adapt(7), at its smoke size."""

import pytest
from PIL import Image
from recipes import make, table
from support import ROOT, attempt, records, run

from models import describe


def test_it_learns_from_some_videos_and_scores_the_others(tmp_path):
    videos, out = tmp_path / "my $(own) 'clips'", tmp_path / "run"
    videos.mkdir()
    for seed in range(3):
        command = (
            "psi-synth --kind slides --size 48 --frames 3 --speed 0.3 --seed {} | psi-render -o {}"
        )
        run(command, seed, videos / f"take {seed}.mp4")
    shown = make("adapt", out, f"VIDEOS={videos}", "JUDGE=psi-flow --detail 0", "GAP=0").decode()
    for name, takes in {"held.psi": {0, 1}, "labelled.psi": {2}}.items():
        sources = {record["source"] for record in records("cat {}", out / name)}
        assert sources == {f"{videos}/take {take}.mp4" for take in takes}
    before, after = (out / name / "model.safetensors" for name in ("before", "after"))
    assert describe(after)["quantizers"] == describe("photo")["quantizers"]
    assert before.read_bytes() != after.read_bytes()
    assert (
        len(
            table((out / "table.txt").read_text().rsplit("\n\n", 1)[0])[
                "Held-out motion AUC, all pairs"
            ]
        )
        == 3
    )
    assert "The model got" in shown and Image.open(out / "maps.png").width > 4 * 48


def test_it_needs_a_folder(tmp_path):
    result = make("adapt", tmp_path / "out", call=attempt)
    assert b"VIDEOS must name a folder" in result.stderr and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("motion", "depth", "verdict"),
    [
        (
            "+0.100  +0.050 to +0.150",
            "-0.010  -0.030 to +0.010",
            ["better on the held-out videos."],
        ),
        ("-0.001  -0.050 to +0.050", "+0.000  -0.030 to +0.030", ["worse at this: Motion AUC."]),
        ("+0.100  +0.050 to +0.150", "-0.020  -0.030 to -0.010", ["worse at this: Depth delta 1."]),
    ],
)
def test_it_says_so_if_the_model_got_worse(motion, depth, verdict):
    rows = f"Motion AUC: before to after 0.5 0.6 {motion}\n"
    rows += f"Depth delta 1: before to after 0.9 0.9 {depth}\n"
    shown = run("{}", ROOT / "pipelines/recipe.d/verdict.sh", stdin=rows.encode()).decode()
    assert shown == rows + "\n" + "".join(f"The model got {line}\n" for line in verdict)
