"""The test that the CUDA plug-in runs when it is first loaded, on the emulation."""

import os
import shutil
import subprocess

import pytest
from support import BUILD

PROGRAMS = BUILD / "tests/kernels"
EMULATED = PROGRAMS / "libpsi-emulated.so"
ONE_WARPGROUP = ["attend, 64", "attend, 128", "attend, split 64", "attend, split 128"]
TWO_WARPGROUPS = ["norm_qkv", "norm_mlp_up", "mlp_up", "mlp_up_backward"] + [
    f"{name}, {size}" for name in ("train attend", "attend_backward") for size in (64, 128)
]


def attend(cache, fault="", plug_in=EMULATED, **variables):
    """Runs a case that wrong kernels of either kind would fail."""
    environment = {**os.environ, "PSI_TEST_CUDA": str(plug_in), "PSI_KERNELS": "cuda"}
    environment |= {"XDG_CACHE_HOME": str(cache), "PSI_EMULATED_FAULT": fault, **variables}
    command = [PROGRAMS / "test_known", "attend_bears_scores_of_any_size"]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


@pytest.fixture(scope="module")
def portable_verdict(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    result = attend(cache, "wgmma", PSI_CUDA_WGMMA="0")
    assert (result.returncode, result.stderr) == (0, "")
    return cache


@pytest.fixture
def cache(portable_verdict, tmp_path):
    """It spares each test the portable kernels' self-test."""
    return shutil.copytree(portable_verdict, tmp_path / "cache")


def test_a_verdict_is_kept_for_one_build(tmp_path):
    assert attend(tmp_path).stderr == ""
    assert [path.read_text() for path in tmp_path.glob("psi/*")] == ["passed\n"]
    copy = tmp_path / "copy.so"  # with no psi-selftest beside it
    copy.write_bytes(EMULATED.read_bytes())
    result = attend(tmp_path, plug_in=copy)
    assert (result.returncode, result.stderr) == (0, "")
    copy.write_bytes(EMULATED.read_bytes() + b"another build")
    assert "cannot start psi-selftest" in attend(tmp_path, plug_in=copy).stderr


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("wgmma", "wrong answer"),
        ("trap", "cuda: running on the GPU: unspecified launch failure"),
        ("hang", "no answer for 4 s"),
    ],
)
def test_a_bad_hopper_kernel_is_named_and_gives_way(cache, fault, cause):
    result = attend(cache, fault, PSI_CUDA_SELFTEST="4")
    assert result.returncode == 0, result.stdout + result.stderr
    assert f"using mma.sync, which is slower than wgmma: rope, 64: {cause}" in result.stderr
    assert attend(cache).stderr == result.stderr  # from the cache


def test_hoppers_kernels_can_be_demanded(cache):
    result = attend(cache, "wgmma", PSI_CUDA_WGMMA="1")
    assert (result.returncode, result.stdout) == (1, "")
    assert "CUDA is not usable: testing the GPU: rope, 64: wrong answer" in result.stderr


@pytest.mark.parametrize(
    ("fault", "kernel"),
    [
        ("mma", "linear, few rows"),
        ("ldmatrix", "rope, 64"),
        ("cublas", "linear, biased"),
        ("cublasLt", "gemm, addend"),
    ],
)
def test_a_faulty_gpu_gives_a_cause_and_no_result_and_is_tried_again(tmp_path, fault, kernel):
    result = attend(tmp_path, fault, PSI_CUDA_WGMMA="0")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith(f"CUDA is not usable: testing the GPU: {kernel}: wrong answer")
    assert not any(path.read_text() for path in tmp_path.glob("psi/*"))


@pytest.mark.parametrize(
    ("fault", "kernel"),
    [("wrap", kernel) for kernel in ONE_WARPGROUP + TWO_WARPGROUPS]
    + [("second_warpgroup", kernel) for kernel in TWO_WARPGROUPS],
)
def test_the_sizes_reach_every_part_of_hoppers_kernels(fault, kernel):
    command = [PROGRAMS / "psi-selftest", EMULATED, "hopper", kernel]
    environment = {**os.environ, "PSI_EMULATED_FAULT": fault}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.stdout.startswith(f"{kernel}: wrong answer")
