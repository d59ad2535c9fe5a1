"""Fitting the feature extractor of `dca_svm`."""

import numpy as np
from sklearn.decomposition import PCA

from terrain_classifier.common.arrays import Array
from terrain_classifier.features.pyramid import window
from terrain_classifier.methods.dca_svm import FUSION, Fusion, Kind, code_maps, cues, pooled_histograms
from terrain_classifier.methods.model import pack
from terrain_classifier.training.codebooks import fit_words, sample_descriptors
from terrain_classifier.training.dca import between_class_whitening, class_means, fuse, within_class_whitening
from terrain_classifier.training.patches import LabelledView, sample_patches
from terrain_classifier.training.recipe import Recipe

CUE_WEIGHT = 0.25  # a cue's deviation, against that of all fused features together


def _leading_axes(views: list[LabelledView], kind: Kind, words: Array, recipe: Recipe) -> Array:
    """Return bins × axes: the directions in which histograms differ most between subclasses."""
    options = recipe.fusion
    every_bin = np.eye(sum(bins for _, bins in code_maps(views[0][0], kind, options, words)), dtype=np.float32)
    if kind not in options.axes:
        return every_bin

    def extract(rgb: Array) -> Array:
        return pooled_histograms(rgb, code_maps(rgb, kind, options, words), every_bin, [window(4)])

    patches = sample_patches(views, extract, 30, np.random.default_rng(recipe.seed))
    labels = patches.subclasses(recipe.subclasses, recipe.seed)
    whitening = within_class_whitening(patches.features, labels, shrinkage=0.1)
    means = class_means(patches.features @ whitening, labels)[0]
    return (whitening @ PCA(min(options.axes[kind], *means.shape)).fit(means).components_.T).astype(np.float32)


def _projections(sets: list[Array], labels: Array, options: Fusion) -> list[Array]:
    if options.whiten:
        whitenings = [within_class_whitening(samples, labels) for samples in sets]
    else:
        whitenings = [
            np.eye(samples.shape[1], dtype=np.float32) / np.sqrt(samples.var(axis=0).sum()) for samples in sets
        ]
    if options.fusion == "dca" and len(sets) > 1:
        fused = fuse([samples @ whitening for samples, whitening in zip(sets, whitenings, strict=True)], labels)
        return [whitening @ projection for whitening, projection in zip(whitenings, fused, strict=True)]
    ends = np.cumsum([samples.shape[1] for samples in sets])
    return [np.pad(w, ((0, 0), (end - len(w), ends[-1] - end))) for w, end in zip(whitenings, ends, strict=True)]


def fit_fusion(views: list[LabelledView], recipe: Recipe) -> dict[str, bytes]:
    options, rng = recipe.fusion, np.random.default_rng(recipe.seed)
    small, step = [(options.shape_image(rgb)[0], allowed) for rgb, allowed in views], options.step >> options.halved
    words = fit_words(sample_descriptors(small, options.descriptor, step, rng), options.words, recipe.seed)
    axes = {kind: _leading_axes(views[:1000], kind, words, recipe) for kind in options.kinds}

    def describe(rgb: Array) -> list[Array]:
        parts = [
            pooled_histograms(rgb, code_maps(rgb, kind, options, words), axes[kind], options.regions(kind))
            for kind in axes
        ]
        return [*parts, cues(rgb, options)]

    patches = sample_patches(views, lambda rgb: np.concatenate(describe(rgb), axis=2), 20, rng)
    labels = patches.subclasses(recipe.subclasses, recipe.seed)
    ends = np.cumsum([part.shape[2] for part in describe(views[0][0])])[:-1]
    mean = patches.features.mean(axis=0)
    *sets, extra = np.split(patches.features - mean, ends, axis=1)

    projections = _projections(sets, labels, options)
    fused = np.sum([samples @ projection for samples, projection in zip(sets, projections, strict=True)], axis=0)
    # DCA stretches the directions that barely tell classes apart, and a kernel would then measure mostly noise.
    even = np.eye(fused.shape[1])
    if options.whiten:
        even = within_class_whitening(fused, labels, shrinkage=1e-6)
        useful = between_class_whitening(fused @ even, labels)[:, : options.kept]
        even = even @ (useful / np.linalg.norm(useful, axis=0) ** 1.5)
    even /= np.sqrt((fused @ even).var(axis=0).sum())
    projections = [(projection @ even).astype(np.float32) for projection in projections]

    arrays = {"words": words, "cue_scale": CUE_WEIGHT / (extra.std(axis=0) + np.float32(1e-3))}
    arrays["offset"] = -mean[: ends[-1]] @ np.vstack(projections)
    for kind, projection in zip(axes, projections, strict=True):
        arrays |= {f"{kind}_axes": axes[kind], f"{kind}_projection": projection}
    return {FUSION: pack(**arrays)}
