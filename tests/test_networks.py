import gloaming
import pytest
import torch
import torch.nn.functional as F
from gloaming.files.tensors import write_tensors
from gloaming.imaging.colour import imagenet_normalise
from gloaming.networks.adapter import Adapter
from gloaming.networks.backbone import Backbone
from gloaming.networks.refiners import GlassRefiner
from gloaming.networks.segmenter import Segmenter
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


def test_the_shipped_translators_are_trained(models):
    # Their heads start at zero.
    assert models.foreground.head.weight.abs().mean() > 1e-3
    assert models.background.head.weight.abs().mean() > 1e-3


def test_folding_batch_norms_changes_nothing(models):
    plain = GlassRefiner().eval()
    plain.load_state_dict(load_file(entry_for("glass").locate()))
    inputs = torch.rand(1, 3, 37, 50), torch.rand(1, 1, 37, 50)
    assert torch.allclose(models.glass(*inputs), plain(*inputs), atol=1e-3)


@pytest.mark.parametrize("grid", [(4, 6), (5, 3)])
def test_coarse_blocks_that_change_nothing_keep_every_tokens_detail(grid):
    backbone = Backbone(fine_blocks=3)
    for block in backbone.blocks[3:]:
        for parameter in (*block.merge.parameters(), *block.contract.parameters()):
            parameter.data.zero_()
    taps = backbone(torch.rand(2, 3, 14 * grid[0], 14 * grid[1])).chunk(4, 1)
    assert taps[0].shape == (2, 384, *grid)
    assert all(torch.allclose(tap, taps[0], atol=1e-4) for tap in taps[1:])


def test_an_adapter_starts_as_no_change_and_is_sized_by_its_weights(models):
    state = models.backbone.state_dict()
    assert all(value.equal(state[key]) for key, value in Adapter(7).changed(state).items())
    assert Adapter.sized_for(Segmenter(Adapter(7)).state_dict()).backbone().fine_blocks == 7


def test_a_segmenter_with_no_adapter_gets_the_published_backbone(tmp_path):
    write_tensors(tmp_path / "segmenter.safetensors", "segmenter", Segmenter().state_dict())
    models = gloaming.load_weights(tmp_path, device="cpu")
    assert models.scene_backbone is models.backbone
