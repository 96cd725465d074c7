"""Measures the making of datasets. Tasks: speed and growth, the default; hour; and frames."""

import json
import os
import shlex
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("BUILD", "build")
ENVIRONMENT = {**os.environ, "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}
CPUS = sorted(os.sched_getaffinity(0))
FFMPEG = "ffmpeg -nostdin -v error -y"
H264 = "-c:v libx264 -pix_fmt yuv420p -preset veryfast"
# The quickest way that ffmpeg has to psi-decode's colours.
EXACT = "scale=flags=bicubic+accurate_rnd+full_chroma_int+full_chroma_inp,format=gbrp,scale"
ONE = "--threads 1"
MODEL = f"--device cpu {ONE}"


class Usage(NamedTuple):
    wall: float
    cpu: float
    mib: float  # of the largest process


def measure(command: str, cpus: list[int] = CPUS) -> Usage:
    subprocess.run(
        [BUILD / "bench/usage", "usage", "bash", "-e", "-o", "pipefail", "-c", command],
        env=ENVIRONMENT,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, cpus),
        check=True,
    )
    wall, cpu, kib = map(float, Path("usage").read_text().split())
    return Usage(wall, cpu, kib / 1024)


def film(name: str, size: str, seconds: int, options: str = "", scene: str = "testsrc2") -> None:
    measure(f"{FFMPEG} -f lavfi -i {scene}=s={size}:r=30:d={seconds} {H264} {options} {name}")


def repeat(name: str, times: int, longer: str) -> None:
    measure(f"{FFMPEG} -stream_loop {times - 1} -i {name} -c copy {longer}")


def find_clips(folder: Path | None) -> list[str]:
    if folder:
        return [shlex.quote(str(path)) for path in sorted(folder.iterdir())]
    film("short.mp4", "1280x720", 2, "-b:v 2500k")
    repeat("short.mp4", 5, "0.mp4")
    os.link("0.mp4", "1.mp4")
    return ["0.mp4", "1.mp4"]


def compare(name: str, ours: str, theirs: str, cpus: list[int]) -> None:
    """The better of two runs of each, in turn, on the same CPUs."""
    runs = [[measure(command, cpus) for command in (ours, theirs)] for _ in range(2)]
    psi, ffmpeg = (Usage(*map(min, *both)) for both in zip(*runs, strict=True))
    print(
        f"{name:32}{len(cpus):8}{psi.wall:9.2f}s{ffmpeg.wall:9.2f}s"
        f"{psi.wall / ffmpeg.wall:8.2f}{psi.cpu / ffmpeg.cpu:9.2f}"
    )


def to_rgb(clips: list[str], filters: str, threads: int) -> str:
    return "; ".join(
        f"{FFMPEG} -threads {threads} -filter_threads {threads} -i {clip}"
        f" -an -vf {filters} -pix_fmt rgb24 -f null -"
        for clip in clips
    )


def speed(folder: Path | None) -> None:
    clips = find_clips(folder)
    print("psi-decode | psi-tokenize, and ffmpeg to RGB of the same size, on 720p clips")
    print(f"{'':32}{'threads':>8}{'psi':>10}{'ffmpeg':>10}{'ratio':>8}{'by CPU':>9}")
    for options, filters, counts in (
        ("--size 128", "scale=-1:128", {1, len(CPUS)}),
        ("--size 128 --frames 2 --gap 0.2", "framestep=6,scale=-1:128", {len(CPUS)}),
        ("", "null", {len(CPUS)}),
    ):
        for count in sorted(counts):
            ours = (
                f"psi-decode --threads {count} {options} {' '.join(clips)} |"
                f" psi-tokenize --device cpu --threads {count}"
            )
            compare(options or "at full size", ours, to_rgb(clips, filters, count), CPUS[:count])
    alone = f"psi-decode {' '.join(clips)}"
    for name, ours, filters in (
        ("the same, ffmpeg exact", f"{alone} | psi-tokenize --device cpu", EXACT),
        ("psi-decode alone", alone, "null"),
        ("psi-decode alone, ffmpeg exact", alone, EXACT),
    ):
        compare(name, ours, to_rgb(clips, filters, len(CPUS)), CPUS)


SCENES = "psi-synth --kind tabletop --size 64 --count {n}"
CODES = f"{SCENES} | psi-tokenize --codes-only"
POKED = f"{SCENES} | psi-poke --point 32,32 --directions 2"
PROMPTS = f"{POKED} | psi-tokenize | psi-seq"
POINT = f"{MODEL} --point 32,32"

# A filter, what makes its input of size n, and the smaller n.
FILTERS = [
    ("psi-decode --threads 1 --size 64 --budget 1", "cat {n}.mkv", 1),
    ("psi-decode --size 64 --frames 2 --files-from -", "ls {n}/*", 1),
    ("psi-attach --field intrinsics=k.txt", SCENES, 20),
    ("psi-cat --min-motion 1", SCENES, 20),
    ("psi-cat --shuffle", SCENES, 20),
    (f"psi-crop {ONE} --size 32", SCENES, 20),
    ("psi-poke --point 32,32", SCENES, 20),
    (f"psi-tokenize {MODEL}", SCENES, 20),
    ("psi-dump --json", SCENES, 20),
    ("psi-render --format png -o 'pictures/{n}.png'", SCENES, 20),
    ("psi-eval depth", f"{SCENES} | psi-attach --field depth=depth.pfm", 20),
    (f"psi-tokenize {MODEL} --decode", CODES, 20),
    ("psi-seq --train", CODES, 20),
    (f"psi-sample {MODEL}", PROMPTS, 1),
    ("psi-cluster", f"{PROMPTS} | psi-sample", 1),
    (f"psi-kltrace {POINT} --zooms 0", SCENES, 1),
    (f"psi-flow {MODEL}", SCENES, 1),
    (f"psi-segment {POINT} --zooms 0 --directions 2 --coarse", SCENES, 1),
    (f"psi-depth {MODEL} --directions 2 --samples 1 --coarse", SCENES, 1),
]


def write_small_inputs() -> None:
    Path("k.txt").write_text("60 60 32 32")
    Path("depth.pfm").write_bytes(b"Pf\n64 64\n-1\n" + struct.pack("<4096f", *range(1, 4097)))
    film("1.mkv", "320x180", 4)
    repeat("1.mkv", 10, "10.mkv")
    for n in (1, 10):
        os.mkdir(str(n))
        for copy in range(2 * n):
            os.link("1.mkv", f"{n}/{copy}.mkv")


def growth() -> None:
    """Each time is the least of five, since the small ones are of milliseconds."""
    write_small_inputs()
    print(f"{'Ten times the input':58}{'CPU time':>9}{'memory':>8}{'MiB':>6}")
    inputs: dict[str, str] = {}
    for command, maker, count in FILTERS:
        makers = [maker.format(n=n) for n in (count, 10 * count)]
        for text in makers:
            if text not in inputs:
                inputs[text] = f"input-{len(inputs)}"
                measure(f"{text} >{inputs[text]}")
        runs = [[measure(f"exec {command} <{inputs[text]}") for text in makers] for _ in range(5)]
        small, large = (min(size, key=lambda run: run.cpu) for size in zip(*runs, strict=True))
        name = command.replace(f" {MODEL}", "").replace(f" {ONE}", "")
        print(
            f"{name:58}{large.cpu / small.cpu:8.1f}x{large.mib / small.mib:7.2f}x{large.mib:6.0f}"
        )


def hour() -> None:
    """Some minutes' work."""
    film("bars.mp4", "1920x1080", 10, scene="smptebars")
    repeat("bars.mp4", 360, "hour.mp4")
    usage = shlex.quote(str(BUILD / "bench/usage"))
    whole = measure(
        f"{usage} first psi-decode --gap 1 hour.mp4 |"
        f" {usage} second psi-tokenize --device cpu --codes-only"
    )
    first, second = (int(Path(name).read_text().split()[-1]) / 1024 for name in ("first", "second"))
    print(
        f"An hour of 1080p, at full size, a frame a second: {whole.cpu:.0f} s of CPU time;"
        f" psi-decode {first:.0f} MiB, psi-tokenize {second:.0f} MiB"
    )


def frames(folder: Path | None) -> None:
    """Holds each video's count of frames to ffprobe's."""
    clips = find_clips(folder)
    for clip in clips:
        measure(
            f"psi-decode --size 1x1 {clip} | psi-dump --json --field indices >ours;"
            " ffprobe -v error -select_streams V:0 -count_frames"
            f" -show_entries stream=nb_read_frames -of default=nw=1:nk=1 {clip} >theirs"
        )
        ours = json.loads(Path("ours").read_text().splitlines()[-1])["indices"][-1] + 1
        theirs = int(Path("theirs").read_text().split()[0])
        if ours != theirs:
            sys.exit(f"{clip}: psi-decode gives {ours} frames, and ffprobe counts {theirs}")
    print(f"All {len(clips)} videos have as many frames as ffprobe counts")


def main() -> None:
    videos = os.environ.get("VIDEOS")
    folder = Path(videos).resolve() if videos else None
    tasks = {"speed": lambda: speed(folder), "growth": growth, "hour": hour}
    tasks["frames"] = lambda: frames(folder)
    chosen = sys.argv[1:] or ["speed", "growth"]
    if not set(chosen) <= set(tasks):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in chosen:
            tasks[name]()
            sys.stdout.flush()


if __name__ == "__main__":
    main()
