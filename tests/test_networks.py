import pytest
import torch
import torch.nn.functional as F
from gloaming.imaging.colour import imagenet_normalise
from gloaming.networks import products
from gloaming.networks.refiners import GlassRefiner
from gloaming.weights_manifest.manifest import entry_for
from safetensors.torch import load_file
from transformers import Dinov2Config, Dinov2Model


def test_the_backbone_equals_the_one_in_transformers(models):
    theirs = Dinov2Model.from_pretrained(
        None,
        config=Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518),
        state_dict=load_file(entry_for("backbone").locate()),
    )
    image = torch.rand(2, 3, 56, 98)
    states = theirs(imagenet_normalise(image), output_hidden_states=True).hidden_states
    expected = torch.cat([F.layer_norm(states[n][:, 1:], (384,)) for n in (3, 6, 9, 12)], -1)
    assert torch.allclose(models.backbone(image).flatten(2).mT, expected, atol=1e-3)


@pytest.mark.parametrize("size", [(28, 28), (70, 322)])
def test_products_as_convolutions_equal_the_plain_ones(models, monkeypatch, size):
    image = torch.rand(1, 3, *size)
    monkeypatch.setattr(products, "_convolves_sooner", lambda _: False)
    wanted = models.backbone(image)
    monkeypatch.setattr(products, "_convolves_sooner", lambda _: True)
    assert torch.allclose(models.backbone(image), wanted, atol=1e-3)


def test_the_shipped_translators_are_trained(models):
    # Their heads start at zero.
    assert models.foreground.head.weight.abs().mean() > 1e-3
    assert models.background.head.weight.abs().mean() > 1e-3


def test_folding_batch_norms_changes_nothing(models):
    plain = GlassRefiner().eval()
    plain.load_state_dict(load_file(entry_for("glass").locate()))
    inputs = torch.rand(1, 3, 37, 50), torch.rand(1, 1, 37, 50)
    assert torch.allclose(models.glass(*inputs), plain(*inputs), atol=1e-3)
