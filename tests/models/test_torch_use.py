import copy

import pytest
import torch
from torch import nn

import sightword as sw

GRAPH = sw.compile_spec("junction 30 90\nbend 0\nand=geomean")


@pytest.fixture
def images():
    return torch.rand(6, 1, 14, 14, generator=torch.Generator().manual_seed(0))


def stack():
    return nn.Sequential(nn.Conv2d(1, 1, 1), nn.Sigmoid(), sw.Network(GRAPH), nn.Linear(375, 2))


def test_layers_on_both_sides_of_a_network_can_be_trained(images):
    torch.manual_seed(0)
    model, labels, losses = stack(), torch.arange(6) % 2, []
    optimiser = torch.optim.Adam(model.parameters(), lr=0.05)
    for _ in range(10):
        optimiser.zero_grad()
        losses.append(nn.functional.cross_entropy(model(images), labels))
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < losses[0] / 2
    assert model[0].weight.grad.abs().sum() > 0
    assert list(model[2].parameters()) == []


def test_to_changes_the_precision(images):
    double = sw.Network(GRAPH).to(torch.float64)(images.double())
    assert double.dtype == torch.float64
    torch.testing.assert_close(double.float(), sw.Network(GRAPH)(images), atol=1e-4, rtol=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_to_changes_the_device(images):
    found = sw.Network(GRAPH).to("cuda")(images.cuda())
    torch.testing.assert_close(found.cpu(), sw.Network(GRAPH)(images), atol=1e-4, rtol=0)


def test_state_dict_and_copies(images, tmp_path):
    model, other = stack(), stack()
    torch.save(model.state_dict(), tmp_path / "state.pt")
    other.load_state_dict(torch.load(tmp_path / "state.pt", weights_only=True))
    assert torch.equal(other(images), model(images))
    assert torch.equal(copy.deepcopy(model)(images), model(images))


def test_torch_export_with_any_batch_size(images):
    model = stack()
    batch = ({0: torch.export.Dim("batch")},)
    exported = torch.export.export(model, (images[:2],), dynamic_shapes=batch)
    torch.testing.assert_close(exported.module()(images), model(images))
