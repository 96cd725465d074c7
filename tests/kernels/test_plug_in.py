"""Runs the CUDA back end's sources on the CPU, and inspects the real plug-in where it is built."""

import contextlib
import math
import os
import re
import subprocess

import pytest
import zstandard
from support import BUILD, run

PROGRAMS = BUILD / "tests/kernels"
EMULATED = PROGRAMS / "libpsi-emulated.so"
PLUG_IN = BUILD / "lib/psi/libpsi-cuda.so"
CASES = [
    (program, case)
    for program in ("test_known", "test_agreement", "test_training", "test_failure")
    for case in run("{} --list", PROGRAMS / program).decode().split()
]


def with_plug_in(plug_in, program, *arguments, table="cuda", **variables):
    environment = {**os.environ, "PSI_TEST_CUDA": str(plug_in), "PSI_KERNELS": table}
    environment |= {"PSI_CUDA_SELFTEST": "0", **variables}  # it has tests of its own
    return subprocess.run(
        [PROGRAMS / program, *arguments], capture_output=True, text=True, env=environment
    )


@pytest.mark.parametrize(("program", "case"), CASES)
def test_emulated(program, case):
    result = with_plug_in(EMULATED, program, case, PSI_CUDA_STRICT="1")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "warning" not in result.stderr


@pytest.mark.parametrize(
    ("program", "case"),
    [
        ("test_engine", "repeated_steps_equal_one_run"),
        ("test_spelkenet", "log_probabilities_agree"),
        ("test_world", "every_table_gives_the_plain_gradients"),
        ("test_quantizer", "every_back_end_gives_the_plain_gradients"),
    ],
)
def test_emulated_learners(program, case):
    result = with_plug_in(EMULATED, BUILD / "tests/lib" / program, case, table="")
    assert (result.returncode, result.stderr) == (0, ""), result.stdout


@pytest.mark.parametrize("case", ["attend", "attend_backward"])
def test_attention_without_wgmma(case):
    variables = {"PSI_CUDA_WGMMA": "0", "PSI_EMULATED_FAULT": "wgmma"}
    result = with_plug_in(EMULATED, "test_training", case, **variables)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("case", ["gather", "rope"])
def test_code_compiled_for_an_older_gpu_is_never_launched_early(case):
    """The emulation aborts when a dependent launch does not wait, which compute_80 code cannot."""
    result = with_plug_in(EMULATED, "test_agreement", case, PSI_EMULATED_FAULT="compute_80")
    assert (result.returncode, result.stderr) == (0, ""), result.stdout


def test_passes_go_on_where_no_graph_can_be_recorded():
    program, case = BUILD / "tests/lib/test_engine", "repeated_steps_equal_one_run"
    result = with_plug_in(EMULATED, program, case, table="", PSI_EMULATED_FAULT="graph")
    assert (result.returncode, result.stderr) == (0, ""), result.stdout


def test_products_go_on_where_cublaslt_declines():
    result = with_plug_in(EMULATED, "test_training", "gemm", PSI_EMULATED_FAULT="refusal")
    assert result.returncode == 0, result.stdout + result.stderr


def test_timed_training_starts_from_an_even_guess_and_learns():
    words = with_plug_in("", "time_training", "tiny", table="portable").stdout.split()
    assert float(words[-3]) == pytest.approx(math.log(4096), abs=1e-3)
    assert float(words[-1]) < 7.5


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
    needed = run("readelf -d {}", PLUG_IN)
    assert not any(name in needed for name in (b"libcuda.so", b"libcudart", b"libnccl"))
    result = with_plug_in(PLUG_IN, "time_kernels", "--list")
    assert result.stdout.endswith("cuda\n") or "GPU" in result.stderr


def embedded_ptx():
    """Since CUDA 13 each file's PTX is a frame of zstd."""
    binary = PLUG_IN.read_bytes()
    for magic in re.finditer(re.escape(zstandard.FRAME_HEADER), binary):
        with contextlib.suppress(zstandard.ZstdError):
            text = zstandard.ZstdDecompressor().decompressobj().decompress(binary[magic.start() :])
            if b"\n.target " in text and not text.startswith(b"\x7fELF"):
                yield text.decode()


@pytest.mark.skipif(not PLUG_IN.exists(), reason="built without nvcc")
def test_the_ptx_for_later_gpus_waits_in_every_dependent_launch():
    ptx = "".join(embedded_ptx())
    if not ptx:
        pytest.skip("this toolkit does not compress its PTX with zstd")
    assert set(re.findall(r"^\.target (\w+)", ptx, re.M)) == {"sm_90"}
    kernels = {text.split("(")[0]: text for text in ptx.split(".entry ")[1:]}
    for name in "gather_row norm_row gemv rope_to_cache 12MmaAttention merge_splits".split():
        found = [text for symbol, text in kernels.items() if name in symbol]
        assert found and all("griddepcontrol.wait" in text for text in found), name


def test_full_size_is_skipped_on_a_cpu():
    result = with_plug_in("", "test_full_size", table="")
    assert result.returncode == 77 and "skipped: it needs a GPU" in result.stdout
