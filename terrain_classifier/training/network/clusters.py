"""Clusters of the teacher's features. Naming one from a contact sheet labels all its patches at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import median, uniform_filter
from sklearn.cluster import MiniBatchKMeans
from sklearn.preprocessing import normalize

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import UNKNOWN_NAME
from terrain_classifier.common.files import locate
from terrain_classifier.errors import SettingsError
from terrain_classifier.sources.datasets.label_map import LabelMap
from terrain_classifier.training.corpus import Frame

FIT_TOKENS = 150  # of each frame
SHEET_ROWS, SHEET_COLUMNS, TILE = 12, 11, 96  # clusters, examples of each, and pixels


def _directions(grid: Array) -> Array:
    """Return a unit vector for each token, averaged with its neighbours, since single tokens are noisy."""
    flat = uniform_filter(grid.astype(np.float32), (3, 3, 0)).reshape(-1, grid.shape[2])
    return np.asarray(normalize(flat))


def fit_centres(grids: Sequence[Array], count: int, seed: int) -> Array:
    """Return count × (features + 1): k-means centres as unit vectors, each with its members' median cosine."""
    rng = np.random.default_rng(seed)
    sample = np.concatenate([rng.permutation(_directions(grid))[:FIT_TOKENS] for grid in grids])
    means = MiniBatchKMeans(count, n_init=1, batch_size=4096, max_iter=15, random_state=seed).fit(sample)
    centres = normalize(means.cluster_centers_)
    cosines = sample @ centres.T
    medians = median(cosines.max(axis=1), cosines.argmax(axis=1), np.arange(count))
    return np.column_stack([centres, medians]).astype(np.float16)


def nearest_centres(grid: Array, centres: Array) -> Array:
    """Return rows × columns: each token's cluster, or `len(centres)` in a cluster's outer half, which is mixed."""
    cosines = _directions(grid) @ centres[:, :-1].T.astype(np.float32)
    nearest = cosines.argmax(axis=1)
    return np.where(cosines.max(axis=1) >= centres[nearest, -1], nearest, len(centres)).reshape(grid.shape[:2])


@dataclass(frozen=True)
class NamedClusters:
    """`centres` is from `fit_centres`. `sets` is (clusters + 1) × (classes + unknown), empty if unnamed."""

    centres: Array
    sets: Array

    @classmethod
    def read(cls, name: str, classes: Sequence[str]) -> "NamedClusters":
        """Read a label map from cluster numbers to classes, and the centres in the `.npy` file beside it."""
        path = locate(name, "config/clusters", ".yaml")
        try:
            centres = np.load(path.with_suffix(".npy"), allow_pickle=False)
        except (OSError, ValueError, EOFError) as error:
            raise SettingsError(f"cannot read the centres of {path}: {error}") from error
        labels = LabelMap([*classes, UNKNOWN_NAME], str(path))
        return cls(centres, np.array([labels.lookup(str(number)) for number in range(len(centres) + 1)]))

    def allowed(self, grid: Array) -> Array:
        """Return rows × columns × (classes + unknown): what each token's cluster may be."""
        if self.centres.shape[1:] != (grid.shape[2] + 1,):
            raise SettingsError("the clusters were found with another teacher; unset labelling.clusters")
        return self.sets[nearest_centres(grid, self.centres)]


def _example(frame: Frame, members: Array, rng: np.random.Generator) -> Array:
    """Return a tile around one of the marked tokens, with that token outlined."""
    side = frame.rgb.shape[1] / members.shape[1]
    y, x = (rng.choice(np.argwhere(members)) + 0.5) * side
    reach = min(round(4 * side), min(frame.rgb.shape[:2]) // 2)
    top, left = (
        int(np.clip(at - reach, 0, size - 2 * reach)) for at, size in zip((y, x), frame.rgb.shape, strict=False)
    )
    tile = cv2.resize(
        frame.rgb[top:, left:][: 2 * reach, : 2 * reach], (TILE - 2, TILE - 2), interpolation=cv2.INTER_AREA
    )
    cv2.circle(tile, (int((x - left) * TILE / 2 / reach), int((y - top) * TILE / 2 / reach)), 7, (255, 0, 255))
    return np.pad(tile, ((1, 1), (1, 1), (0, 0)))


def contact_sheets(frames: Sequence[Frame], grids: Sequence[Array], centres: Array, seed: int) -> Iterator[Array]:
    """Yield RGB pictures with a row for each cluster: its number, then examples from the frames that have most."""
    rng, maps = np.random.default_rng(seed), [nearest_centres(grid, centres) for grid in grids]
    counts = np.array([np.bincount(nearest.ravel(), minlength=len(centres) + 1) for nearest in maps])
    for first in range(0, len(centres), SHEET_ROWS):
        sheet = np.zeros((SHEET_ROWS * TILE, (SHEET_COLUMNS + 1) * TILE, 3), np.uint8)
        for row, cluster in zip(np.split(sheet, SHEET_ROWS), range(first, len(centres)), strict=False):
            cv2.putText(row, str(cluster), (4, TILE // 2), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (255, 255, 255), 2)
            if total := counts[:, cluster].sum():
                size = min(SHEET_COLUMNS, int(np.count_nonzero(counts[:, cluster])))
                chosen = rng.choice(len(frames), size, replace=False, p=counts[:, cluster] / total)
                row[:, TILE : TILE * (size + 1)] = np.hstack(
                    [_example(frames[n], maps[n] == cluster, rng) for n in chosen]
                )
        yield sheet
