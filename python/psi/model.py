"""A model: its codes, its cache tree and its probes."""

import ctypes as c
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import params as p
from ._library import Handle, ModalityInfo, ModelInfo, ModelParams, Patches, Report, call, get
from ._structs import fill, index_of, struct_of
from .record import Path, Record, encode_path

Device = Literal["auto", "cpu", "cuda"]
Codes = NDArray[np.uint16]
Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]

ROOT = 0


def _params(name: str, kind: type, values: Mapping[str, Any]) -> Any:
    """The library's defaults, with these values in their place."""
    method = [index_of(p.Method, "method", values["method"])] if "method" in values else []
    struct = get(struct_of(kind), f"{name}_defaults", *method)
    fill(struct, kind, values)
    return c.byref(struct)


def _exactly(values: ArrayLike, dtype: Any) -> NDArray[Any]:
    converted = np.asarray(values).astype(dtype, order="C")
    if not np.array_equal(converted, values):
        raise ValueError(f"codes and patches are whole numbers that fit {np.dtype(dtype)}")
    return converted


def _shaped(array: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    if array.shape != shape:
        raise ValueError(f"the array's shape is {array.shape}, not {shape}")
    return array


def _clip(frames: ArrayLike, **fields: Any) -> Record:
    """One picture is a clip of one frame."""
    array = np.asarray(frames)
    return Record(frames=array[None] if array.ndim == 3 else array, **fields)


class Model:
    """A model file, opened on the CPU or a GPU. Without a path it is $PSI_MODEL, or else the
    starter, with the photograph model for questions about one picture.

    Pictures are uint8 [H, W, 3] in RGB, and clips [T, H, W, 3]. Points are x, y in their pixels.
    """

    def __init__(
        self,
        path: Path | None = None,
        device: Device = "auto",
        threads: int = 0,
        progress: Callable[[int], object] | None = None,
    ) -> None:
        self._params = ModelParams(encode_path(path), index_of(Device, "device", device), threads)
        if progress:
            self._params.progress.report = Report(lambda _, frame: progress(frame))
        pointer = call("model_open", c.byref(self._params), result=c.c_void_p)
        self._handle = Handle(pointer, "model_close")
        self._lock = threading.Lock()  # calls release the interpreter's own
        info = get(ModelInfo, "model_describe", self._handle)
        self.grid: int = info.grid
        self.patch: int = info.patch
        self.vocabulary: int = info.vocabulary
        self.backend: str = info.backend.decode()
        if info.fallback:
            cause = info.fallback.decode(errors="replace")
            warnings.warn(f"a GPU is present, but {cause}; using the CPU", stacklevel=2)

    def close(self) -> None:
        with self._lock:
            self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, name: str, *arguments: Any, result: Any = c.c_int) -> int:
        with self._lock:
            return call(name, self._handle._as_parameter_, *arguments, result=result)

    # Codes

    def _shapes(self, modality: str) -> tuple[tuple[int, ...], tuple[int, int]]:
        """Of a modality's values, and of its codes."""
        info = ModalityInfo()
        self._call("modality_describe", modality.encode(), c.byref(info))
        if not info.channels:
            return (info.codes,), (1, info.codes)
        side = self.grid * self.patch
        return (side, side, info.channels), (self.grid**2, info.codes)

    def encode(self, modality: str, values: ArrayLike) -> Codes:
        """The codes [patches, codes] of a vector, or of the model's square with colours 0 to 1."""
        values_shape, codes_shape = self._shapes(modality)
        floats = _shaped(np.ascontiguousarray(values, np.float32), values_shape)
        codes = np.empty(codes_shape, np.uint16)
        self._call("encode", modality.encode(), floats.ctypes, codes.ctypes)
        return codes

    def decode(self, modality: str, codes: ArrayLike) -> Floats:
        values_shape, codes_shape = self._shapes(modality)
        given = _shaped(_exactly(codes, np.uint16), codes_shape)
        values = np.empty(values_shape, np.float32)
        self._call("decode", modality.encode(), given.ctypes, values.ctypes)
        return values

    # The cache tree. `patches` count along the grid's rows, and None is all of them.

    def _patches(
        self, modality: str, time: int, patches: ArrayLike | None, codes: ArrayLike | None = None
    ) -> Patches:
        every = np.arange(self._shapes(modality)[1][0])
        numbers = _exactly(every if patches is None else patches, np.int32).ravel()
        listed = Patches(modality.encode(), time, len(numbers))
        listed.patches = (c.c_int32 * numbers.size).from_buffer(numbers.data)  # keeps it alive
        if codes is not None:
            known = np.atleast_2d(_exactly(codes, np.uint16))
            rows = _shaped(known.reshape(-1, known.shape[-1]), (len(numbers), known.shape[-1]))
            listed.codes = (c.c_uint16 * rows.size).from_buffer(rows.data)
            listed.known = known.shape[-1]
        return listed

    def branch(
        self,
        parent: int,
        modality: str,
        time: int,
        codes: ArrayLike,
        patches: ArrayLike | None = None,
    ) -> int:
        """A new node in which these patches, with codes [patches, codes], follow `parent`."""
        given = self._patches(modality, time, patches, codes)
        return self._call("branch", c.c_int64(parent), c.byref(given), result=c.c_int64)

    def prune(self, node: int = ROOT) -> None:
        """Frees a node and all that were made after it."""
        self._call("prune", c.c_int64(node))

    def logits(
        self,
        node: int,
        modality: str,
        time: int,
        patches: ArrayLike | None = None,
        known: ArrayLike | None = None,
    ) -> Floats:
        """[patches, vocabulary], for each patch's first code, or the one after those `known`."""
        asked = self._patches(modality, time, patches, known)
        logits = np.empty((asked.count, self.vocabulary), np.float32)
        self._call("logits", c.c_int64(node), c.byref(asked), logits.ctypes)
        return logits

    def divergence(
        self,
        base: int,
        others: Sequence[int],
        modality: str,
        time: int,
        patches: ArrayLike | None = None,
        known: ArrayLike | None = None,
    ) -> Floats:
        """KL(answer after `base` || answer after each of `others`) in nats: [others, patches]."""
        asked = self._patches(modality, time, patches, known)
        nodes = (c.c_int64 * len(others))(*others)
        nats = np.empty((len(others), asked.count), np.float32)
        self._call("divergence", c.c_int64(base), nodes, len(others), c.byref(asked), nats.ctypes)
        return nats

    def draw(
        self,
        node: int,
        modality: str,
        time: int,
        patches: ArrayLike | None = None,
        seed: int = 0,
        **sampling: Unpack[p.Sampling],
    ) -> Codes:
        """Samples whole patches, [patches, codes]."""
        asked = self._patches(modality, time, patches)
        codes = np.empty((asked.count, self._shapes(modality)[1][1]), np.uint16)
        how = _params("sampling", p.Sampling, sampling)
        self._call("draw", c.c_int64(node), c.byref(asked), how, c.c_uint64(seed), codes.ctypes)
        return codes

    # The tools' steps. Each adds its fields to the record, and returns it.

    def _run(self, name: str, params: Any, seed: int, record: Record) -> Record:
        self._call(name, params, c.c_uint64(seed), record._handle)
        return record

    def tokenize(self, record: Record, **params: Unpack[p.TokenizeParams]) -> Record:
        self._call("tokenize", _params("tokenize", p.TokenizeParams, params), record._handle)
        return record

    def sample(self, record: Record, seed: int = 0, **params: Unpack[p.SampleParams]) -> Record:
        return self._run("sample", _params("sample", p.SampleParams, params), seed, record)

    def detokenize(self, record: Record) -> Record:
        self._call("detokenize", record._handle)
        return record

    def edit(self, record: Record, seed: int = 0, **params: Unpack[p.EditParams]) -> Record:
        return self._run("edit", _params("edit", p.EditParams, params), seed, record)

    def jenga(self, record: Record, seed: int = 0, **params: Unpack[p.JengaParams]) -> Record:
        return self._run("jenga", _params("jenga", p.JengaParams, params), seed, record)

    def plan(self, record: Record, seed: int = 0, **params: Unpack[p.PlanParams]) -> Record:
        return self._run("plan", _params("plan", p.PlanParams, params), seed, record)

    # Probes of arrays

    def track(
        self, frames: ArrayLike, points: ArrayLike, seed: int = 0, **params: Unpack[p.TrackParams]
    ) -> tuple[Floats, Bytes]:
        """Tracks [P, T, 2] and visibility [P, T], of points [P, 2], or [P, 3] with a frame."""
        how = _params("track", p.TrackParams, {"method": "kl_tracing", **params})
        record = self._run("track", how, seed, _clip(frames, points=points))
        return record["tracks"], record["visible"]

    def flow(self, frames: ArrayLike, seed: int = 0, **params: Unpack[p.FlowParams]) -> Floats:
        """Each pixel's move to the next frame, [T - 1, H, W, 2]."""
        how = _params("flow", p.FlowParams, {"method": "flow_tokens", **params})
        flow: Floats = self._run("flow", how, seed, _clip(frames))["flow"]
        return flow

    def segment(
        self,
        picture: ArrayLike,
        points: ArrayLike | None = None,
        seed: int = 0,
        **params: Unpack[p.SegmentParams],
    ) -> Bytes:
        """Masks [N, H, W] of the object at each point, or of all. With `shadows`, those follow."""
        how = _params("segment", p.SegmentParams, params)
        name = "segment_all" if points is None else "segment"
        record = self._run(name, how, seed, _clip(picture, points=points))
        masks: Bytes = record["segments"]
        return np.concatenate([masks, record.get("shadows.segments", masks[:0])])

    def follow(
        self, frames: ArrayLike, seed: int = 0, frame: int = 0, **prompt: ArrayLike
    ) -> Bytes:
        """Masks [N, T, H, W] from `points`, `boxes` or `segments` of `frame`, or of all objects."""
        if len(prompt) > 1:
            raise TypeError("give one of points, boxes and segments")
        values = {"frame": frame} | ({"source": next(iter(prompt))} if prompt else {})
        how = _params("follow", p.FollowParams, values)
        masks: Bytes = self._run("follow", how, seed, _clip(frames, **prompt))["masks"]
        return masks

    def motion(self, picture: ArrayLike, seed: int = 0) -> Floats:
        """How likely each pixel is to move while the camera does not, [H, W]."""
        record = _clip(picture)
        self._call("motion", c.c_uint64(seed), record._handle)
        motion: Floats = record["motion"]
        return motion

    def depth(self, picture: ArrayLike, seed: int = 0, **params: Unpack[p.DepthParams]) -> Floats:
        """Depth [H, W], which is right up to one factor."""
        how = _params("depth", p.DepthParams, params)
        depth: Floats = self._run("depth", how, seed, _clip(picture))["depth"]
        return depth


def lay_out(record: Record, layout: str | None = None, seed: int = 0) -> Record:
    """Makes a prompt of a record's codes, as psi-seq(1) does."""
    call("lay_out", layout and layout.encode(), c.c_uint64(seed), record._handle)
    return record


def cluster(record: Record, coarse: bool = False) -> Record:
    """Adds `segments` from the response to a record's pokes, as psi-cluster(1) does."""
    call("cluster", c.c_bool(coarse), record._handle)
    return record
