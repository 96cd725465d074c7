"""The structs of parameters in psi.h, member for member. Any member may be left to its default."""

from collections.abc import Sequence
from typing import Literal, TypedDict

Method = Literal["kl_tracing", "flow_tokens"]


class Sampling(TypedDict, total=False):
    temperature: float
    top_p: float
    top_k: int
    sequential: int
    parallel: int


class TokenizeParams(TypedDict, total=False):
    sources: Sequence[str]
    codes_only: bool


class SampleParams(TypedDict, total=False):
    sampling: Sampling
    samples: int
    frames: int
    reveal: int
    certain: float
    score: bool
    likeliest: int
    probabilities: bool
    divergence: bool


class Tracer(TypedDict, total=False):
    masks: int
    reveal: float
    sigma: float
    amplitude: float


class TrackParams(TypedDict, total=False):
    method: Method
    tracer: Tracer
    zooms: int
    finest: float
    context: float
    threshold: float
    patience: int
    plain: bool


class FlowParams(TypedDict, total=False):
    method: Method
    tracer: Tracer
    detail: float
    tiles: int
    tolerance: float
    plain: bool
    sparse: float
    spacing: int
    least_response: float


class PokePattern(TypedDict, total=False):
    directions: int
    length: float


class SegmentParams(TypedDict, total=False):
    pokes: PokePattern
    by: Literal["flow", "rgb"]
    zooms: int
    margin: float
    spread: float
    coarse: bool
    shadows: bool
    probes: int
    least_motion: float
    samples: int
    sampling: Sampling
    fixed: float
    scales: int
    rough: int


class FollowParams(TypedDict, total=False):
    segment: SegmentParams
    source: str
    frame: int


class DepthParams(TypedDict, total=False):
    via: Literal["flow", "views", "tracers", "auto"]
    directions: int
    baseline: float
    coarse: bool
    samples: int
    sampling: Sampling


class Inpainting(TypedDict, total=False):
    raw: bool
    rim: float
    sampling: Sampling


class EditParams(TypedDict, total=False):
    move: tuple[float, float, float]
    turn: tuple[float, float, float]
    camera_move: tuple[float, float, float]
    camera_turn: tuple[float, float, float]
    unit: Literal["auto", "object", "depth", "pixels"]
    remove: bool
    at_points: bool
    segments_from: str
    depth_from: str
    motions_from: str
    camera_from: str
    objects: Sequence[int]
    frame: int
    future: int
    samples: int
    inpainting: Inpainting


class JengaParams(TypedDict, total=False):
    segments_from: str
    steps: int
    places: int
    pokes: PokePattern
    link: float
    reach: float
    footing: float
    tolerance: float
    inpainting: Inpainting


class PlanParams(TypedDict, total=False):
    goal_from: str
    goal_frame: int
    point: tuple[float, float]
    target: tuple[float, float]
    vector: str
    steps: int
    candidates: int
    rounds: int
    length: float
