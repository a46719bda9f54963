import copy

import pytest
import torch
from bars import bars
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


@pytest.mark.parametrize("kind", [torch.float16, torch.bfloat16])
def test_half_precision_gives_finite_gradients(images, kind):
    images[:, :, :7] = 0
    halved = images.to(kind).requires_grad_()
    features = sw.Network(GRAPH).to(kind)(halved)
    features.sum().backward()
    assert halved.grad.isfinite().all() and halved.grad.any()
    assert torch.equal(features, sw.Network(GRAPH)(halved.float()).to(kind))


def test_a_default_of_double_precision_changes_no_form(images, root):
    network = sw.Network(sw.read_spec(root / "tests/samples/forms.sight"))
    expected = network(images)
    try:
        torch.set_default_dtype(torch.float64)
        assert torch.equal(network(images), expected)
        assert network(images.double()).dtype == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_autocast_leaves_the_features_alone(images):
    network = sw.Network(sw.compile_spec("brightline all\nedge 0 scale 2 contrast 1 with slack 1"))
    with torch.autocast("cpu", torch.bfloat16):
        found, trained = network(images), stack()(images)
    assert torch.equal(found, network(images)) and trained.isfinite().all()


@pytest.mark.parametrize("setting", ["autocast", "float64"])
def test_fits_and_searches_ignore_torch_s_settings(setting, tmp_path):
    data = sw.load_data(bars(60))

    def results():
        spec = "layer a grid=2\nedge all\nhead "
        kinds = "prototypes", "discriminant", "logistic", "kernel"
        models = [sw.fit_model(spec + kind, data) for kind in kinds]
        models.append(sw.fit_model("edge 0 over all\nedge 90 over all\nhead votes", data))
        found = sw.search_spec(None, data, budget=1, candidates=8, passes=0, folds=2, forms="none")
        trained = sw.train_baseline(data, epochs=1)
        sw.write_report(models[2], tmp_path / "a.html", data=data, redundancy=False)
        answers = [model.predict_proba(data.test).round(6).tolist() for model in models]
        return answers, found.graph, trained.predict(data.test).tolist()

    expected = results()
    try:
        torch.set_default_dtype(torch.float64 if setting == "float64" else torch.float32)
        with torch.autocast("cpu", torch.bfloat16, enabled=setting == "autocast"):
            assert results() == expected
    finally:
        torch.set_default_dtype(torch.float32)
