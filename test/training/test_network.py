import re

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
from terrain_classifier.training.network.backbone import Backbone  # noqa: E402
from terrain_classifier.training.network.model import TerrainNetwork, export_network  # noqa: E402
from terrain_classifier.training.network.quantise import export_quantised, weight_levels  # noqa: E402
from terrain_classifier.training.network.student import Student, set_loss  # noqa: E402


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


def test_the_8_bit_network_follows_pytorch_at_any_size(scene):
    torch.manual_seed(0)
    network, views = TerrainNetwork(Network()), torch.from_numpy(network_input(scene[::2, ::2], "rgb+lbp"))[None]
    for name, value in network.named_parameters():
        if name.endswith("bn.bias"):
            value.data += 2  # keeps most units active; a random network otherwise amplifies every rounding
    torch.optim.swa_utils.update_bn([views], network)
    graph = Graph(export_quantised(network.eval(), views), 1)
    for channels in (views, views[..., :184, :296]):
        expected = network(channels).detach().numpy()
        assert (graph(channels.permute(0, 2, 3, 1).numpy()) - expected).std() < 0.2 * expected.std()


def test_rounding_errors_cancel_where_inputs_are_alike():
    torch.manual_seed(0)
    weights, inputs = 10 * torch.randn(50, 9), torch.randn(1, 1000) + 0.1 * torch.randn(9, 1000)
    levels = weight_levels(weights, inputs.cov()[None])
    assert torch.equal(levels, levels.round())
    assert ((levels - weights) @ inputs).std() < 0.5 * ((weights.round() - weights) @ inputs).std()


def test_the_loss_is_indifferent_within_a_set_and_ignores_unlabelled_patches():
    allowed = torch.tensor([[True, True, False], [False, False, False]])
    for first in (0.1, 0.7):
        assert set_loss(torch.tensor([[first, 0.8 - first, 0.2]] * 2), allowed).item() == pytest.approx(
            -np.log(0.8) / 2, rel=1e-4
        )


def test_a_resumed_run_is_the_same_run(swatches, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "CHECKPOINT_STEPS", 3)
    recipe = fitted_to(read_recipe("cnn_forest", {"network": {"steps": 5, "pretrained": False}}), swatches, None)
    frames = read_corpus(swatches, recipe)
    losses, loss = [], Student.loss
    monkeypatch.setattr(Student, "loss", lambda self, batch: losses.append(batch) or loss(self, batch))
    whole = fit.fit_network(frames, recipe, tmp_path / "checkpoint.pt").state_dict()
    assert len(losses) == 5
    resumed = fit.fit_network(frames, recipe, tmp_path / "checkpoint.pt").state_dict()
    assert len(losses) == 5 + 2  # only the steps after the checkpoint
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)


def test_a_rewind_averages_the_backbone_with_its_pretrained_weights(swatches, tmp_path, monkeypatch):
    start = Backbone(4).state_dict()
    monkeypatch.setattr(Backbone, "load_pretrained", lambda self: self.load_state_dict(start))
    recipe = fitted_to(read_recipe("cnn_forest", {"network.steps": 2}), swatches, None)
    frames, moves = read_corpus(swatches, recipe), []
    for rewind in (0, 0.25):
        options = recipe.network.model_copy(update={"rewind": rewind})
        network = fit.fit_network(frames, recipe.model_copy(update={"network": options}), tmp_path / "checkpoint.pt")
        moves.append(network.body.backbone.blocks[4][0].conv.weight.detach() - start["blocks.4.0.conv.weight"])
    assert moves[0].abs().max() > 1e-5
    torch.testing.assert_close(moves[1], 0.75 * moves[0], atol=1e-7, rtol=0)


@pytest.mark.parametrize(
    ("recipe", "changes"), [("cnn_forest", "network.pretrained=false"), ("cnn_forest_paper", "network.rate=0.01")]
)
def test_training_learns(cli, colour_teacher, swatches, tmp_path, recipe, changes):
    settings = [changes, "network.steps=20", "views=40", "patches=1500", "held_out=0.2"]
    cli("train", recipe, swatches, "--out", tmp_path / "model", *(word for s in settings for word in ("--set", s)))
    assert load_model(tmp_path / "model").manifest.scores["data"]["accuracy"] > 70


def test_pretrained_weights_load_under_timms_names(tmp_path, monkeypatch):
    from safetensors.torch import save_file

    weights = Backbone(3).state_dict()
    renamed = {re.sub(r"^(blocks\.[014]\.\d\.bn)", r"\g<1>1", key): value for key, value in weights.items()}
    renamed = {key.replace("stem.conv", "conv_stem").replace("stem.bn", "bn1"): v for key, v in renamed.items()}
    save_file(renamed, tmp_path / "model.safetensors")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: str(tmp_path / "model.safetensors"))
    (backbone := Backbone(4)).load_pretrained()
    assert torch.equal(backbone.stem.conv.weight[:, :3], weights["stem.conv.weight"])
    assert not backbone.stem.conv.weight[:, 3].any()
    assert torch.equal(backbone.blocks[4][0].conv.weight, weights["blocks.4.0.conv.weight"])
