"""What holds for whole pipelines: failures reach the end, and memory does not grow."""

import signal
import subprocess

import pytest
from footage import H264, noise, video
from support import BUILD, ENVIRONMENT, attempt, refusal, run, unsanitized

FILTERS = [
    "psi-attach --field intrinsics=k.txt",
    "psi-crop --size 32",
    "psi-cat --drop times",
    "psi-poke --point 8,8",
    "psi-tokenize --threads 1",
    "psi-seq",
]
ENDLESS = "ffmpeg -v quiet -f lavfi -i testsrc=s=64x48 -pix_fmt yuv420p -f yuv4mpegpipe -"
STAGES = ["psi-decode --frames 2", *FILTERS]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "k.txt").write_text("60 60 32 24")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("victim", range(len(STAGES)), ids=[s.split()[0] for s in STAGES])
def test_killing_any_stage_fails_the_last(victim):
    processes, source = [], subprocess.DEVNULL
    for command in [ENDLESS, *STAGES, "psi-dump --json"]:
        process = subprocess.Popen(
            command.split(),
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=ENVIRONMENT,
        )
        if processes:
            source.close()
        processes.append(process)
        source = process.stdout
    assert source.readline().startswith(b'{"key":"-#0"')
    processes[1 + victim].kill()
    processes[-1].communicate()
    _, *statuses = (process.wait() for process in processes)
    later = len(STAGES) - victim
    assert statuses == [-signal.SIGPIPE] * victim + [-signal.SIGKILL] + [1] * later


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """For each tool, a short input, and one ten times as long that overfills a pipe."""
    made = tmp_path_factory.mktemp("inputs")
    clips = "psi-decode --threads 1 --frames 2 {} | psi-tokenize -o {}"
    for name, count in (("short", 60), ("long", 600)):
        source = video(made / f"{name}.nut", noise(2, 96, 128, 3).repeat(count // 2, 0), H264)
        run(clips, source, made / f"{name}.psi")
    return lambda command, name="short": made / f"{name}.{'nut' if 'decode' in command else 'psi'}"


WRITERS = [*STAGES, "psi-cat --shuffle", "psi-decode --jobs 2 --files-from <(echo /dev/stdin)"]


@pytest.mark.parametrize("command", WRITERS)
def test_a_full_disk_is_an_error(command, inputs):
    assert "No space left" in refusal(f"{command} <{{}} >/dev/full", inputs(command))


@pytest.mark.parametrize("command", WRITERS)
def test_a_closed_pipe_is_quiet(command, inputs):
    result = attempt(f"{command} <{{}} | head -c 100", inputs(command, "long"))
    assert (result.returncode, result.stderr) == (128 + signal.SIGPIPE, b"")


@unsanitized
@pytest.mark.parametrize(
    "command",
    [
        "psi-decode --threads 1 --budget 1",
        "psi-decode --threads 1 --budget 1 --span-cuts --frames $count",
        *FILTERS,
        "psi-cat --shuffle",
        "psi-dump --json",
    ],
)
def test_ten_times_the_input_takes_no_more_memory(command, inputs, folder):
    def peak(name, count):
        usage = f"count={count}; {{}} peak {command} <{{}} >/dev/null"
        run(usage, BUILD / "bench/usage", inputs(command, name))
        return int((folder / "peak").read_text().split()[-1])

    assert peak("long", 600) <= 1.2 * peak("short", 60)
