"""Runs the built tools, and reads and writes streams without any of psi's own code."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zstandard

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("BUILD", "build")
ENVIRONMENT = {**os.environ, "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}
ENVIRONMENT.pop("PSI_MODEL", None)
ENVIRONMENT.pop("PSI_UNTAUGHT", None)
MODULES = BUILD / "share/psi/python"
sys.path.insert(0, str(MODULES))
MPI_PLUG_IN = BUILD / "lib/psi/libpsi-mpi.so"
BEGIN = {"psi": "begin", "version": 1}
unsanitized = pytest.mark.skipif(
    "ASAN_OPTIONS" in os.environ, reason="the sanitizers change the use of memory and time"
)


def attempt(pipeline, *arguments, stdin=b"", cwd=None):
    """Runs a bash pipeline, with each {} replaced by the next argument, quoted."""
    command = pipeline.format(*(shlex.quote(str(argument)) for argument in arguments))
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        input=stdin,
        capture_output=True,
        env=ENVIRONMENT,
        cwd=cwd,
        timeout=600,
    )


def run(pipeline, *arguments, **options):
    """The output of a pipeline that must succeed."""
    result = attempt(pipeline, *arguments, **options)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return result.stdout


def records(pipeline, *arguments, **options):
    """The records that a pipeline writes."""
    return [m for m in unpack(run(pipeline, *arguments, **options)) if "psi" not in m]


def refusal(pipeline, *arguments, status=1, **options):
    """The one line with which a command fails."""
    result = attempt(pipeline, *arguments, **options)
    lines = result.stderr.decode(errors="replace").splitlines()
    assert (result.returncode, len(lines)) == (status, 1), (result.returncode, lines)
    assert lines[0].startswith("psi-")
    return lines[0]


def kernel_tables():
    """The names of the tuned tables that this processor can run."""
    line = refusal("PSI_KERNELS=none psi-tokenize --device cpu")
    return [name for name in line.rsplit(":", 1)[1].split() if name != "plain"]


def mpirun(ranks):
    """The words that start ranks on this machine alone, through shared memory and loopback."""
    return shlex.split(
        "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1"
        f" --mca btl self,vader --mca oob_tcp_if_include lo -n {ranks}"
        " -x LSAN_OPTIONS=detect_leaks=0"  # Open MPI leaks, in modules that it has unloaded by then
    )


def to_array(value):
    if set(value) != {"dtype", "shape", "data"}:
        return value
    kind, bits = value["dtype"][0], int(value["dtype"][1:])
    return np.frombuffer(value["data"], f"<{kind}{bits // 8}").reshape(value["shape"])


def from_array(array):
    dtype = f"{array.dtype.kind}{array.dtype.itemsize * 8}"
    return {"dtype": dtype, "shape": list(array.shape), "data": array.tobytes()}


def unpack(data):
    """Every map of a stream, markers included, with arrays as NumPy's."""
    plain = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
    return list(msgpack.Unpacker(plain, object_hook=to_array, max_buffer_size=1 << 30))


def frame(data):
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(data)


def pack(*maps):
    return b"".join(frame(msgpack.packb(m, default=from_array)) for m in maps)


def stream(*contents):
    """A whole stream of the given records."""
    return pack(BEGIN, *contents, {"psi": "end", "records": len(contents), "skipped": 0})
