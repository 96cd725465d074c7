"""Installing, uninstalling, completion, the tarball and the Debian package."""

import os
import re
import shutil
import sys
import tarfile

import pytest
from examples import POINTS, assert_traces, compile_example
from support import BUILD, ROOT, attempt, records, refusal, run, unsanitized

COMMANDS = sorted(page.stem for page in ROOT.glob("man/*.1"))
VERSION = re.search(r'PSI_VERSION "(.*)"', (ROOT / "lib/psi.h").read_text())[1]
# -o takes the build as it is, so that no test rebuilds the tools under the others.
MAKE = f"make -C {{}} -o all BUILD={os.path.relpath(BUILD, ROOT)}"
in_git = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git checkout")


def files_in(folder):
    return sorted(
        str(path.relative_to(folder))
        for path in folder.rglob("*")
        if path.is_file() or path.is_symlink()
    )


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """A tree that was installed in one place, and moved to another."""
    stage = tmp_path_factory.mktemp("stage")
    run(f"umask 077; {MAKE} install DESTDIR={{}} PREFIX=/opt/psi", ROOT, stage)
    return (stage / "opt/psi").rename(stage / "moved")


def test_the_tools_find_their_starter(prefix):
    assert not (prefix / "share/psi/starter.safetensors").is_symlink()
    (out,) = records("psi-synth | {}", prefix / "bin/psi-tokenize", cwd=prefix)
    assert out["codes.rgb"].shape == (2, 16, 16, 4)


def test_everyone_can_read_it_whatever_the_umask(prefix):
    assert [path for path in prefix.rglob("*") if path.stat().st_mode & 0o006 != 0o004] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_a_version_a_page_and_completion(prefix, command):
    program = prefix / "bin" / command
    assert run("{} --version", program).decode() == f"{command} {VERSION}\n"
    assert run("{} --help", program).decode().lower().startswith(f"usage: {command} ")
    assert (prefix / f"share/man/man1/{command}.1").is_file()
    assert complete(prefix, command, "--vers") == ["--version"]


def test_the_recipes_and_the_python_reader_are_there(prefix):
    assert all((prefix / "share/psi" / path.name).is_file() for path in ROOT.glob("pipelines/*.mk"))
    program = (
        "import psi_stream, sys; print(*(r['key'] for r in psi_stream.read(sys.stdin.buffer)))"
    )
    reader = "psi-synth --kind tabletop | PYTHONPATH={} {} -c {}"
    assert run(reader, prefix / "share/psi/python", sys.executable, program) == b"tabletop-0-0\n"


def assert_the_examples_run(prefix, modules, folder):
    examples = prefix / "share/psi/examples"
    compile_example(prefix, examples / "trace.c", folder / "trace")
    assert_traces("./trace", points=POINTS[:1], cwd=folder)
    python = ("PYTHONPATH={} {} -B {}", modules, sys.executable, examples / "trace.py")
    assert_traces(*python, points=POINTS[:1], cwd=folder)


@unsanitized
def test_the_library_serves_c_and_python(prefix, tmp_path):
    assert_the_examples_run(prefix, prefix / "share/psi/python", tmp_path)
    assert (prefix / "share/man/man3/psi_track.3").read_text().count(".Fn psi_track ")


def test_psi_convert_does_not_take_the_first_python_on_the_path(prefix, tmp_path):
    (tmp_path / "python3").symlink_to("/bin/false")
    line = refusal("PATH={}:$PATH {} tapvid absent.pkl", tmp_path, prefix / "bin/psi-convert")
    assert "absent.pkl: No such file" in line


def test_uninstalling_leaves_only_what_was_not_installed(tmp_path):
    home = tmp_path / """it's "my" `home`"""
    make = f"HOME={{}} {MAKE} PREFIX='~/a b'"
    run(f"{make} install", home, ROOT)
    prefix, own = home / "a b", ["bin/psi-mine", "share/psi/my.safetensors"]
    for name in own:
        (prefix / name).write_text("mine")
    run("{} -m compileall -q {}", sys.executable, prefix)
    assert "bin/psi-synth" in files_in(prefix)
    run(f"{make} uninstall", home, ROOT)
    assert files_in(prefix) == own
    assert [path.name for path in prefix.glob("share/psi/*")] == ["my.safetensors"]


def complete(prefix, *words):
    """What bash would offer for the last word. Its own search for files shows as its option."""
    script = """
        compopt() { echo "$2"; }
        source "$1"; shift
        [[ $(complete -p "$1") == "complete -F _psi $1" ]] || exit
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) word=${!#}
        _psi "$1" "${word#=}"; printf '%s\\n' "${COMPREPLY[@]}"
    """
    source = prefix / "share/bash-completion/completions" / words[0]
    shown = run("bash -c {} bash {}" + " {}" * len(words), script, source, *words)
    return sorted(shown.decode().split())


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("psi-synth --s", "--seed --size --speed"),
        (
            "psi-synth --kind ",
            "all collage desk heap interior layered mixed outdoors rich room slides tabletop",
        ),
        ("psi-sample --device c", "cpu cuda"),
        ("psi-sample --device =", "auto cpu cuda"),
        ("psi-sample --device = cu", "cuda"),
        ("psi-sample --device = cpu ", "default"),
        ("psi-sample -m ", "default"),
        ("psi-sample --samples ", ""),
        ("psi-crop --size ", ""),
        ("psi-train -o ", "dirnames"),
        ("psi-dump --json ", "default"),
        ("psi-dump -- --j", "default"),
        ("psi-eval --cells 4 f", "flow frames"),
        ("psi-eval flow f", "default"),
        ("psi-convert t", "tapvid"),
        ("psi-convert tapvid --output ", "default"),
    ],
)
def test_completion(prefix, line, offers):
    assert complete(prefix, *line.split(" ")) == offers.split()


@in_git
def test_the_tarball_holds_the_committed_files(tmp_path):
    run("make -C {} dist BUILD={}", ROOT, tmp_path)
    with tarfile.open(tmp_path / f"psi-{VERSION}.tar.gz") as tarball:
        names = {member.name for member in tarball if not member.isdir()}
    committed = run("git -C {} ls-tree -r --name-only HEAD", ROOT).decode().splitlines()
    assert names == {f"psi-{VERSION}/{name}" for name in committed}


def test_the_changelogs_have_this_version():
    assert (ROOT / "debian/changelog").read_text().startswith(f"psi-tools ({VERSION}) ")
    assert f"\n## {VERSION}" in (ROOT / "CHANGELOG.md").read_text()


@pytest.mark.skipif(attempt("dpkg-checkbuilddeps", cwd=ROOT).returncode, reason="needs debhelper")
@pytest.mark.skipif(BUILD != ROOT / "build", reason="the package is made from build/")
@pytest.mark.skipif(
    b"PATH)" in run("readelf -d {}", BUILD / "bin/psi-cat"), reason="the libraries are not Debian's"
)
def test_the_debian_package(tmp_path):
    source, unpacked = tmp_path / "psi", tmp_path / "unpacked"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "shared"))
    # It takes the tools that are built already, in place of minutes of compiling.
    run("mkdir build && cp -a {}/{{bin,include,lib,obj,share}} build", BUILD, cwd=source)
    run("rm -f build/lib/psi/{{libpsi-cuda.so,psi-selftest}}", cwd=source)  # it builds without CUDA
    quick = "MAKEFLAGS= DEB_BUILD_OPTIONS=nostrip DPKG_DEB_COMPRESSOR_TYPE=none"
    run(f"{quick} dpkg-buildpackage --build=binary --no-pre-clean --no-sign", cwd=source)
    (package,) = tmp_path.glob("*.deb")
    needs = run("dpkg-deb --field {} Depends", package).decode()
    assert "libavcodec" in needs and "mpi" not in needs and "cuda" not in needs
    run("dpkg-deb --extract {} {}", package, unpacked)
    assert files_in(unpacked / "usr/bin") == COMMANDS
    assert (unpacked / "usr/lib/python3/dist-packages/psi_stream.py").is_file()
    (out,) = records("psi-synth | {}", unpacked / "usr/bin/psi-tokenize", cwd=tmp_path)
    assert out["codes.rgb"].shape == (2, 16, 16, 4)
    assert_the_examples_run(unpacked / "usr", unpacked / "usr/lib/python3/dist-packages", tmp_path)
