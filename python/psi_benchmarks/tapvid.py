"""TAP-Vid: a pickle of videos, by name (DAVIS) or in a list (RGB-Stacking)."""

from collections.abc import Iterator

import numpy as np

from psi_benchmarks import pickles
from psi_benchmarks.arrays import ANY, take, take_pixels
from psi_stream import Record

PART_BYTES = 32 << 20


def parts(video: object) -> Iterator[Record]:
    """One clip, with each point asked about in the first frame where it shows."""
    frames = take_pixels(video, "video", ANY, ANY, ANY)
    count, height, width, _ = frames.shape
    tracks = (take(video, "points", ANY, count, 2) * (width, height)).astype(np.float32)
    visible = take(video, "occluded", len(tracks), count) == 0
    ever = visible.any(axis=1)
    tracks, visible = tracks[ever], visible[ever]
    first = visible.argmax(axis=1)
    # A few labels lie just outside the picture, where a tracker would refuse to begin.
    places = tracks[np.arange(len(tracks)), first].clip(0, (width, height))
    points = np.column_stack([places, first]).astype(np.float32)

    step = max(PART_BYTES // frames[0].nbytes - 1, 1)
    for start in range(0, max(count - 1, 1), step):
        span = slice(start, start + step + 1)
        yield {
            "start": start,
            "last": span.stop >= count,
            "frames": frames[span],
            "truth.tracks": tracks[:, span],
            "truth.visible": visible[:, span],
            **({} if start else {"truth.points": points}),
        }


def records(path: str) -> Iterator[Record]:
    videos = pickles.load(path)
    if not isinstance(videos, dict | list):
        raise ValueError("the pickle holds neither a dict nor a list of videos")
    for name, video in videos.items() if isinstance(videos, dict) else enumerate(videos):
        try:
            for part in parts(video):
                yield {"key": str(name), **part}
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error
