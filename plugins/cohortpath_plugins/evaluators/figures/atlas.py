"""Cortical parcellations, and which region shows at each pixel of a view of the brain."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import attrs
import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.errors import DataError, NotEstimable

# fsaverage5's vertices are also the first of the finer fsaverage6 and fsaverage.
VERTEX_COUNTS = (10_242, 40_962, 163_842)
VIEWS = (("lh", "lateral"), ("lh", "medial"), ("rh", "medial"), ("rh", "lateral"))
_PIXELS = 240
_SUBDIVISIONS = 7


@attrs.frozen(eq=False)
class Parcellation:
    """The label of each of a hemisphere's fsaverage5 vertices, and the labels' names."""

    labels: Ints
    names: Mapping[int, str]

    def paint(self, values: Mapping[str, float]) -> Floats:
        """A value at each vertex, from values by region; NaN where there is none."""
        spelt = {_spelling(region): value for region, value in values.items()}
        keys, at = np.unique(self.labels, return_inverse=True)
        names = (_spelling(self.names.get(key, "")) for key in keys)
        return np.array([spelt.get(name, np.nan) for name in names])[at]

    def has(self, region: str) -> bool:
        return _spelling(region) in map(_spelling, self.names.values())


def cortical(feature: str) -> tuple[str, ...] | None:
    """The hemisphere, region and measure in a name such as `lh_G_front_sup_thickness`."""
    match = re.fullmatch(r"([lr]h)_(.+)_([^_]+)", feature)
    return match.groups() if match else None


def read_labels(path: Path) -> Parcellation:
    """A FreeSurfer annotation or a GIFTI label file of one hemisphere."""
    _require_nilearn()
    from nibabel.freesurfer.io import read_annot
    from nibabel.gifti.gifti import GiftiImage

    try:
        if path.suffix.casefold() == ".annot":
            labels, _, spelt = read_annot(path)
            names = {key: name.decode() for key, name in enumerate(spelt)}
        else:
            image = GiftiImage.from_filename(path)
            labels, names = image.darrays[0].data, image.labeltable.get_labels_as_dict()
    # nibabel raises a bare Exception, among others, for a file of the wrong kind.
    except Exception as error:
        raise DataError(f"Cannot read {path} as a .annot or .label.gii file: {error}") from error
    if not names or labels.ndim != 1 or len(labels) not in VERTEX_COUNTS:
        raise DataError(
            f"{path} has {len(names)} labels on {len(labels):,} vertices. It must label one "
            "hemisphere of fsaverage, fsaverage6 or fsaverage5."
        )
    return Parcellation(labels[: VERTEX_COUNTS[0]].astype(np.int64), names)


def download_destrieux() -> dict[str, Parcellation]:
    """Both hemispheres, from nilearn's cache or else from the network."""
    _require_nilearn()
    from nilearn.datasets import fetch_atlas_surf_destrieux

    try:
        atlas = fetch_atlas_surf_destrieux(verbose=0)
    except OSError as error:
        raise NotEstimable(f"The Destrieux labels could not be downloaded: {error}") from error
    names = dict(enumerate(atlas["labels"]))
    return {
        "lh": Parcellation(atlas["map_left"], names),
        "rh": Parcellation(atlas["map_right"], names),
    }


@cache
def view(hemisphere: str, side: str) -> tuple[Ints, Floats]:
    """Two images of the inflated surface: the vertex at each pixel (-1 off it) and its light.

    Each map is then a look-up, which is far quicker than drawing 20,000 triangles for each.
    """
    from nilearn.datasets import load_fsaverage

    part = "left" if hemisphere == "lh" else "right"
    mesh = load_fsaverage("fsaverage5")["inflated"].parts[part]
    # The eye is on the x axis. From the left, the front of the brain is to the left.
    eye = -1 if (hemisphere == "lh") == (side == "lateral") else 1
    points = np.asarray(mesh.coordinates, dtype=float) * [eye, eye, 1]
    points = (points - points.min(axis=0)) * (_PIXELS - 1) / np.ptp(points[:, 1])
    corners = points[mesh.faces]
    normal = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    facing = normal[:, 0] / np.linalg.norm(normal, axis=1)
    front = np.flatnonzero(facing > 0)
    # Scatter points over the triangles; at each pixel, the one nearest to the eye wins.
    low, high = np.triu_indices(_SUBDIVISIONS + 1)
    weights = np.column_stack([low, high - low, _SUBDIVISIONS - high]) / _SUBDIVISIONS
    depth, across, up = (weights @ corners[front]).reshape(-1, 3).T
    shape = int(up.max() + 0.5) + 1, _PIXELS
    pixel = np.ravel_multi_index((np.rint(up).astype(int), np.rint(across).astype(int)), shape)
    order = np.argsort(-depth)
    covered, first = np.unique(pixel[order], return_index=True)
    face, sample = np.divmod(order[first], len(weights))
    vertex, light = np.full(shape, -1), np.zeros(shape)
    vertex.flat[covered] = mesh.faces[front[face], weights.argmax(axis=1)[sample]]
    light.flat[covered] = 0.55 + 0.45 * facing[front[face]]
    return vertex[::-1], light[::-1]


def _spelling(region: str) -> str:
    """What tools agree on: `G&S_subcentral` is `G_and_S_subcentral` and `L_G.S_subcentral`."""
    bare = re.sub(r"^(ctx[-_])?(lh|rh|l|r)[-_. ]", "", region.casefold())
    return re.sub(r"_and_|[\W_]", "", bare)


def _require_nilearn() -> None:
    try:
        import nilearn  # noqa: F401
    except ImportError as error:
        raise NotEstimable("Surfaces need nilearn: pip install 'cohortpath[brain]'.") from error
