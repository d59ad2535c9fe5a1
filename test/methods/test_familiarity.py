import numpy as np

from terrain_classifier import Classifier
from terrain_classifier.methods.familiarity import calibrated, familiarity, strength
from terrain_classifier.methods.model import load_model
from terrain_classifier.training.heads import familiar_with, with_doubt
from terrain_classifier.training.patches import Patches
from terrain_classifier.training.recipe import Doubt

MODEL = load_model("dca_svm").changed(classes=[{"name": name} for name in ("path", "water", "wall", "sky")])


def patches(strengths, label):
    return Patches(np.float32(strengths)[:, None], np.eye(4, dtype=bool)[[label] * len(strengths)], np.zeros(0))


def test_weak_features_take_the_confidence_from_listed_classes_only():
    manifest = with_doubt(MODEL, patches(range(41), 0), Doubt(classes=("path",))).manifest
    assert manifest.familiar == {"path": 10}
    features = np.float32([[[6, 8], [0, 8.5], [3, 4], [3, 4]]])
    probabilities = np.eye(4, dtype=np.float32)[None, [0, 0, 0, 1]]
    result = calibrated(probabilities, 1, familiarity(manifest, features, probabilities))
    np.testing.assert_allclose(result.max(axis=2), [[1, 0.625, 0.265, 1]], atol=1e-3)
    assert result.argmax(axis=2).tolist() == [[0, 0, 0, 1]]


def test_ground_that_a_site_labels_becomes_familiar():
    model = MODEL.changed(familiar={"path": 10, "water": 10})
    assert familiar_with(model, patches([4] * 20, 0)).manifest.familiar == {"path": 4, "water": 10}
    assert familiar_with(model, patches([40] * 20, 0)).manifest.familiar == model.manifest.familiar


def test_unfamiliar_ground_is_unknown_but_not_blind(classifier, scene):
    most = float(strength(classifier.extract(scene[::2, ::2].copy())).max())
    result = Classifier(load_model("cnn_forest").changed(familiar={"grass": 9 * most})).classify(scene)
    grass = result.probabilities.argmax(axis=2) == result.classes.index("grass")
    assert grass.any() and (result.labels[grass] == 255).all() and result.confidence[grass].min() > 0
