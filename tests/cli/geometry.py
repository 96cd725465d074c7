"""Warping and reprojection, to check generated ground truth by."""

import numpy as np


def centres(side):
    return np.stack(np.meshgrid(np.arange(side), np.arange(side)), -1) + 0.5


def sample(image, places):
    """Bilinear samples at x, y."""
    at = np.clip(places - 0.5, 0, len(image) - 1.001)
    x, y = np.moveaxis(at.astype(int), -1, 0)
    across, down = np.moveaxis(at % 1, -1, 0)[..., None]
    rows = [image[y + i, x] * (1 - across) + image[y + i, x + 1] * across for i in (0, 1)]
    return rows[0] * (1 - down) + rows[1] * down


def warp_errors(scene, step=0, flow_scale=1):
    flow = scene["truth.flow"][step]
    warped = sample(scene["frames"][step + 1], centres(len(flow)) + flow * flow_scale)
    return np.abs(warped - scene["frames"][step]).mean(-1)


def rotation(angles):
    (cx, cy, cz), (sx, sy, sz) = np.cos(angles), np.sin(angles)
    about_x = np.array([[1, 0, 0], [0, cx, -sx], [0, sx, cx]])
    about_y = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
    return about_x @ about_y @ np.array([[cz, -sz, 0], [sz, cz, 0], [0, 0, 1]])


def seen_after(scene, steps):
    """Where the first frame's pixels would lie after some camera moves, if nothing else moved."""
    focal, centre = np.split(scene["intrinsics"], 2)
    depth = scene["truth.depth"][..., None]
    points = np.concatenate([(centres(len(depth)) - centre) / focal * depth, depth], -1)
    for pose in scene["camera"][:steps]:
        points = (points - pose[:3]) @ rotation(pose[3:])
    return points[..., :2] / points[..., 2:] * focal + centre
