"""The Python reader and writer, against the tools."""

import io
import os

import msgpack
import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from support import BEGIN, frame, pack, records, run, stream

import psi_stream

WHOLE = stream({"key": "a", "x": np.arange(9, dtype="u2")}, {"key": "b"})


def read(data):
    return list(psi_stream.read(io.BytesIO(data)))


def written(*contents):
    file = io.BytesIO()
    psi_stream.write(contents, file)
    return file.getvalue()


def test_it_reads_what_the_tools_write():
    command = "psi-synth --count 2 --size 200; psi-synth --size 16"
    np.testing.assert_equal(read(run(command)), records(command))


DTYPES = st.sampled_from(["u1", "i1", ">u2", "i2", "u4", "i4", "u8", "i8", ">f4", "f8", "?"])


@given(arrays(DTYPES, array_shapes(min_dims=0, min_side=0)))
def test_arrays_reach_the_tools_and_come_back(array):
    data = written({"key": "a", "x": array.T, "n": np.int16(3)})
    (record,) = read(data)
    assert record["n"] == 3
    for found in (record["x"], np.load(io.BytesIO(run("psi-dump --npy x", stdin=data)))):
        assert (found.shape, found.itemsize) == (array.T.shape, array.itemsize)
        np.testing.assert_array_equal(found, array.T)


def test_a_record_may_span_frames():
    body = msgpack.packb({"key": "abc"})
    data = pack(BEGIN) + frame(body[:3]) + frame(body[3:]) + pack({"psi": "end", "records": 1})
    assert read(data) == [{"key": "abc"}]


def test_a_record_arrives_without_waiting_for_the_next():
    out, into = os.pipe()
    with open(out, "rb") as source, open(into, "wb", buffering=0) as sink:
        sink.write(pack(BEGIN, {"key": "a"}))
        assert next(psi_stream.read(source)) == {"key": "a"}


def test_every_cut_is_noticed():
    for size in range(len(WHOLE)):
        with pytest.raises(psi_stream.StreamError):
            read(WHOLE[:size])


def test_no_damaged_record_is_yielded():
    for at in range(len(WHOLE)):
        found = []
        try:
            damaged = WHOLE[:at] + bytes([WHOLE[at] ^ 0x10]) + WHOLE[at + 1 :]
            found.extend(psi_stream.read(io.BytesIO(damaged)))
        except psi_stream.StreamError:
            np.testing.assert_equal(found, read(WHOLE)[: len(found)])
        else:  # a bit that zstd does not use
            np.testing.assert_equal(found, read(WHOLE))


BAD = {
    "inside another": pack(BEGIN) + WHOLE,
    "version 2": pack(BEGIN | {"version": 2}),
    "before any header": pack({"key": "a"}),
    "does not count": pack(BEGIN, {"psi": "end", "records": 1}),
    "lacks 2 skipped": pack(BEGIN, {"psi": "end", "records": 0, "skipped": 3, "accepted": 1}),
    "text field 'key'": stream({"key": 1}),
    "not a map": pack(BEGIN, [1]),
    "corrupt": stream({"key": "a", "x": {"dtype": "f32", "shape": [2], "data": b"abcd"}}),
    "no checksum": zstandard.compress(msgpack.packb(BEGIN)),
    "inside a record": WHOLE + frame(b"\x81"),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_streams_are_refused(cause):
    with pytest.raises(psi_stream.StreamError, match=cause):
        read(BAD[cause])


@pytest.mark.parametrize("fields", [{"psi": 1}, {"key": 1}, {"x": np.zeros(1, "f2")}, {"x": {1}}])
def test_a_failed_save_keeps_the_old_file(fields, tmp_path):
    psi_stream.save([{"key": "old"}], tmp_path / "a")
    with pytest.raises(psi_stream.StreamError):
        psi_stream.save([{"key": "a"}, {"key": "b"} | fields], tmp_path / "a")
    assert [read(path.read_bytes()) for path in tmp_path.iterdir()] == [[{"key": "old"}]]
