import numpy as np
import pytest

from terrain_classifier.features.channels import network_input
from terrain_classifier.methods.graph import Graph
from terrain_classifier.methods.model import load_model
from terrain_classifier.training.corpus import read_corpus
from terrain_classifier.training.recipe import Network, read_recipe
from terrain_classifier.training.sites import fitted_to

torch = pytest.importorskip("torch")

from terrain_classifier.training.network import fit  # noqa: E402
from terrain_classifier.training.network.model import TerrainNetwork, export_network  # noqa: E402
from terrain_classifier.training.network.student import set_loss  # noqa: E402


@pytest.mark.parametrize("architecture", ["mobilenet", "paper"])
def test_the_exported_network_matches_pytorch_at_any_size(scene, architecture):
    torch.manual_seed(0)
    network = TerrainNetwork(Network(architecture=architecture))
    torch.optim.swa_utils.update_bn([torch.from_numpy(network_input(scene, "rgb+lbp"))[None]], network)
    graph = Graph(export_network(network.eval()), 1)
    for height, width in ((240, 320), (184, 328)):
        channels = network_input(np.ascontiguousarray(scene[-height:, :width]), "rgb+lbp")[None]
        expected = network(torch.from_numpy(channels)).detach().numpy()
        assert expected.shape == (1, height // 8, width // 8, 128) and expected.std() > 0.01
        np.testing.assert_allclose(graph(channels), expected, atol=2e-3)


def test_the_loss_is_indifferent_within_a_set_and_ignores_unlabelled_patches():
    allowed = torch.tensor([[True, True, False], [False, False, False]])
    for first in (0.1, 0.7):
        assert set_loss(torch.tensor([[first, 0.8 - first, 0.2]] * 2), allowed).item() == pytest.approx(
            -np.log(0.8) / 2, rel=1e-4
        )


def test_a_resumed_run_is_the_same_run(swatches, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "CHECKPOINT_STEPS", 3)
    recipe = fitted_to(read_recipe("cnn_forest", {"network": {"steps": 5, "pretrained": False}}), swatches, None)
    frames = read_corpus(swatches, recipe.sources, recipe.names, 0.2, 0)
    whole, resumed = (fit.fit_network(frames, recipe, tmp_path / "checkpoint.pt").state_dict() for _ in range(2))
    assert torch.load(tmp_path / "checkpoint.pt")["step"] == 3
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [("cnn_forest", "network.teacher=facebook/dinov2-small"), ("cnn_forest_paper", "network.rate=0.01")],
)
def test_training_learns(cli, swatches, tmp_path, recipe, changes):
    settings = [changes, "network.steps=20", "views=40", "patches=1500", "held_out=0.2"]
    cli("train", recipe, swatches, "--out", tmp_path / "model", *(word for s in settings for word in ("--set", s)))
    assert load_model(tmp_path / "model").manifest.scores["data"]["accuracy"] > 70
