"""No tool replaces an input, or a file of another kind than it writes."""

import shutil

import pytest
from support import BUILD, attempt, records, run


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    shutil.copy(BUILD / "share/psi/starter.safetensors", folder / "model")
    run(
        "psi-synth --size 32 --count 2 -o s.psi && psi-render -o a.mp4 s.psi && cp a.mp4 b.mp4 &&"
        " psi-render -o a.png s.psi && mkdir clip && cp a.png clip/0.png && cp a.png clip/1.png &&"
        " ln -s a.mp4 link.mp4 && echo a.mp4 >list && echo notes >notes.txt && : >empty &&"
        " psi-synth | psi-flow --detail 0 | psi-eval flow --json -o run.json",
        cwd=folder,
    )
    return folder


@pytest.fixture
def here(originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "here", symlinks=True)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("psi-decode a.mp4 -o a.mp4", "a.mp4 is an input"),
        ("psi-decode a.mp4 -o link.mp4", "link.mp4 is an input"),
        ("psi-decode -o a.mp4 b.mp4", "a.mp4 is an MP4 video, and the output is a stream"),
        ("psi-decode --files-from list -o list", "list is an input"),
        ("psi-decode a.mp4 | psi-render -o ./a.mp4", "a.mp4 is an input"),
        ("psi-decode a.png | psi-render -o a.png", "a.png is an input"),
        ("psi-decode a.png | psi-render -o '{{stem}}.png'", "a.png is an input"),
        ("psi-decode --clip clip | psi-render -o 'clip/{{frame:1}}.png'", "0.png is an input"),
        ("psi-tokenize -m model -o model s.psi", "model is an input"),
        ("PSI_MODEL=model psi-tokenize -o model s.psi", "model is a model"),
        ("psi-model --export -o model model", "model is an input"),
        ("psi-dump s.psi -o s.psi", "s.psi is a stream, and the output is text"),
        ("psi-dump --npy frames -o s.psi <s.psi", "s.psi is a stream"),
        ("psi-render --format png -o s.psi s.psi", "s.psi is a stream"),
        ("psi-eval compare run.json run.json -o run.json", "run.json is an input"),
        ("psi-cat --report s.psi s.psi >/dev/null", "s.psi is a stream"),
        ("psi-synth -o notes.txt", "notes.txt is text, and the output is a stream"),
    ],
)
def test_it_is_refused_and_nothing_changes(here, command, words):
    before = contents(here)
    result = attempt(command, cwd=here)
    assert result.returncode == 1 and words in result.stderr.decode()
    assert contents(here) == before


def test_a_stream_can_be_rewritten_in_place(here):
    (record,) = records("psi-cat --take 1 -o s.psi s.psi && cat s.psi", cwd=here)
    assert record["frames"].shape == (2, 32, 32, 3)


@pytest.mark.parametrize(
    "command",
    [
        "psi-synth -o empty",
        "psi-render -o b.mp4 s.psi --scale 2",
        "psi-decode a.mp4 | psi-render -o a.png",
        "psi-dump -o notes.txt s.psi",
        "psi-cat --report notes.txt s.psi >/dev/null",
    ],
)
def test_an_output_replaces_another_of_its_kind(here, command):
    before = contents(here)
    run(command, cwd=here)
    assert sum(data != before[path] for path, data in contents(here).items()) == 1


def test_forcing_a_run_spares_the_model_that_it_starts_from(here):
    run("mkdir run && cp model run/model.safetensors && psi-tokenize -o s.psi s.psi", cwd=here)
    before = contents(here)
    result = attempt(
        "psi-train --init run/model.safetensors -o run --force --steps 1 s.psi", cwd=here
    )
    assert b"model.safetensors is an input" in result.stderr and contents(here) == before


def test_no_picture_of_a_joined_clip_is_drawn_over(here):
    run("cp a.png b.png", cwd=here)
    before = contents(here)
    result = attempt("psi-decode --clip a.png b.png | psi-render -o b.png", cwd=here)
    assert b"b.png is an input" in result.stderr and contents(here) == before
