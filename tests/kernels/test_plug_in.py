"""Runs the CUDA back end's sources on the CPU, and inspects the real plug-in where it is built."""

import os
import subprocess

import pytest
from support import BUILD, run

PROGRAMS = BUILD / "tests/kernels"
EMULATED = PROGRAMS / "libpsi-emulated.so"
PLUG_IN = BUILD / "lib/psi/libpsi-cuda.so"
CASES = [
    (program, case)
    for program in ("test_known", "test_agreement", "test_failure")
    for case in run("{} --list", PROGRAMS / program).decode().split()
]


def with_plug_in(plug_in, program, *arguments, table="cuda"):
    environment = {**os.environ, "PSI_TEST_CUDA": str(plug_in), "PSI_KERNELS": table}
    return subprocess.run(
        [PROGRAMS / program, *arguments], capture_output=True, text=True, env=environment
    )


@pytest.mark.parametrize(("program", "case"), CASES)
def test_emulated(program, case):
    result = with_plug_in(EMULATED, program, case)
    assert result.returncode == 0, result.stdout + result.stderr


def test_named_plug_in_is_among_the_tables():
    names = with_plug_in(EMULATED, "time_kernels", "--list", table="").stdout.split()
    assert names[-2:] == ["plain", "cuda"]


def test_no_table_fails_the_tests():
    result = with_plug_in("", "test_known")
    assert (result.returncode, result.stdout) == (1, "")


def test_plug_in_that_will_not_load_fails_the_tests(tmp_path):
    result = with_plug_in(tmp_path / "absent.so", "test_known")
    assert result.returncode == 1
    assert "absent.so" in result.stderr
    assert "passed" not in result.stdout


def test_timings_can_be_chosen():
    lines = with_plug_in("", "time_kernels", "gather", table="plain").stdout.strip().splitlines()
    assert [line.split()[0] for line in lines] == ["plain,", "operation", "gather"]


@pytest.mark.skipif(not PLUG_IN.exists(), reason="built without nvcc")
def test_real_plug_in_loads_anywhere_and_exports_one_name():
    assert run("nm -D --defined-only --format=just-symbols {}", PLUG_IN).split() == [
        b"kernels_cuda"
    ]
    assert not any(name in run("readelf -d {}", PLUG_IN) for name in (b"libcuda.so", b"libcudart"))
    result = with_plug_in(PLUG_IN, "time_kernels", "--list")
    assert result.stdout.endswith("cuda\n") or "GPU" in result.stderr
