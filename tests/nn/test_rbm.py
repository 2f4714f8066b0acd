"""RBMs small enough to enumerate."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

import sgl
from sgl.nn.dbn import compute_label_log_odds
from sgl.nn.rbm import RBM, Schedule
from tests.conftest import parametrize_backends


def list_states(unit_count):
    return np.array(list(product((0, 1), repeat=unit_count)), float)


def compute_boltzmann_factors(rbm, member, visible):
    """[rows, hidden states]: exp(-energy), computed from the definition."""
    w, a, b = (
        parameter[member].detach().double().numpy()
        for parameter in (rbm.weight, rbm.visible_bias, rbm.hidden_bias)
    )
    hidden = list_states(len(b))
    return np.exp(visible @ w @ hidden.T + (visible @ a)[:, None] + hidden @ b)


def compute_log_likelihood(rbm, member, data):
    partition_function = compute_boltzmann_factors(rbm, member, list_states(data.shape[1])).sum()
    return np.log(compute_boltzmann_factors(rbm, member, data.numpy()).sum(1) / partition_function).mean()


@pytest.fixture
def rbm():
    rbm = RBM(6, 4, seeds=(0, 1))
    with torch.no_grad():
        for parameter in (rbm.weight, rbm.visible_bias, rbm.hidden_bias):
            parameter.normal_(generator=torch.Generator().manual_seed(parameter.numel()))
    return rbm.requires_grad_(False)


@pytest.fixture
def data():
    """Two prototypes, with a tenth of the bits flipped."""
    rng = np.random.default_rng(0)
    rows = np.array([[1, 1, 1, 0, 0, 0], [0, 0, 1, 1, 1, 1]])[rng.integers(2, size=640)]
    return torch.tensor(rows ^ (rng.random(rows.shape) < 0.1), dtype=torch.float32)


@pytest.mark.parametrize("member", [0, 1])
def test_conditional_probabilities_are_exact(rbm, member):
    visible = torch.tensor(list_states(6)).float()
    exact = compute_boltzmann_factors(rbm, member, list_states(6))
    np.testing.assert_allclose(
        rbm(visible)[member], exact @ list_states(4) / exact.sum(1)[:, None], atol=1e-5
    )
    reconstruction = rbm.reconstruct(torch.tensor(list_states(4)).float())[member]
    np.testing.assert_allclose(reconstruction, exact.T @ list_states(6) / exact.sum(0)[:, None], atol=1e-5)


def test_label_probabilities_are_exact(rbm):
    inputs = np.random.default_rng(0).random((20, 4))
    positive, negative = (
        compute_boltzmann_factors(rbm, 1, np.c_[inputs, [label] * 20]).sum(1) for label in ([1, 0], [0, 1])
    )
    log_odds = compute_label_log_odds(rbm, torch.tensor(inputs).float())[1]
    np.testing.assert_allclose(log_odds.sigmoid(), positive / (positive + negative), atol=1e-5)


def test_flipping_the_hidden_units_keeps_the_distribution(rbm, data):
    before = compute_log_likelihood(rbm, 0, data), rbm(data)
    rbm.flip_hidden_units()
    assert compute_log_likelihood(rbm, 0, data) == pytest.approx(before[0], abs=1e-5)
    torch.testing.assert_close(rbm(data), 1 - before[1])


@pytest.mark.parametrize("options", [{}, {"k": 3}, {"persistent": True}, {"persistent": True, "k": 2}])
def test_training_increases_the_exact_likelihood(data, options):
    rbm, mean = RBM(6, 4), data.mean(0)
    before = compute_log_likelihood(rbm, 0, data)
    independent = (data * mean.log() + (1 - data) * (1 - mean).log()).sum(1).mean()
    rbm.fit(data, Schedule(epochs=100, rate=0.05, momentum=0.5, **options))
    assert compute_log_likelihood(rbm, 0, data) > max(before, independent) + 0.8


def test_long_persistent_chains_follow_the_exact_gradient(rbm, data):
    initial, rate = rbm.joint.clone(), 1e-2
    rows = data.repeat(16, 1)
    model = compute_boltzmann_factors(rbm, 0, list_states(6))
    expected = (rows.T @ rbm(rows)[0]).numpy() / len(rows) - list_states(6).T @ model @ list_states(
        4
    ) / model.sum()
    rbm.fit(rows, Schedule(1, len(rows), rate, momentum=0, weight_decay=0, k=40, persistent=True))
    np.testing.assert_allclose((rbm.joint - initial)[0, :-1, :-1] / rate, expected, atol=0.025)


def test_momentum_and_decay_follow_their_formula():
    """With inputs that are always off, and biases that keep them off, only the decay changes the weights."""
    rbm = RBM(2, 2).requires_grad_(False)
    rbm.visible_bias.fill_(-50)
    initial = rbm.weight.clone()
    rbm.fit(torch.zeros(2, 2), Schedule(1, 1, rate=0.5, momentum=0.9, weight_decay=0.2))
    torch.testing.assert_close(rbm.weight, initial * (0.9 - 0.5 * (0.9 * 0.2 + 0.2 * 0.9)))
    assert rbm.visible_bias.tolist() == [[-50, -50]]


@pytest.mark.parametrize("persistent", [False, True])
@parametrize_backends()
def test_stack_equals_separately_trained_members(data, persistent, backend_device):
    seeds, rates = (3, 4, 4), (0.05, 0.05, 0.01)
    schedule = Schedule(epochs=3, rate=rates, k=2, persistent=persistent)
    stack = RBM(6, 4, seeds).to(backend_device).fit(data, schedule)
    for member, (seed, rate) in enumerate(zip(seeds, rates, strict=True)):
        single = RBM(6, 4, [seed]).to(backend_device).fit(data, replace(schedule, rate=rate))
        torch.testing.assert_close(stack.joint[member], single.joint[0], atol=1e-4, rtol=0)
    assert len({float(weight.detach().sum()) for weight in stack.weight}) == 3


@parametrize_backends("emulated", "cuda")
@pytest.mark.parametrize("is_binary", [False, True])
def test_captured_updates_equal_eager_ones(data, is_binary, backend_device):
    rows = data.round() if is_binary else data * 0.9
    schedule = Schedule(epochs=2, batch_size=8, rate=0.005, k=2)
    captured, eager = (
        RBM(6, 4, (0, 1)).to(device).fit(rows[:300], schedule) for device in (backend_device, "cpu")
    )
    torch.testing.assert_close(captured.joint.cpu(), eager.joint, atol=1e-3, rtol=0)


def test_invalid_input_and_failed_training_raise_errors(data):
    with pytest.raises(sgl.SglError, match="diverged"):
        RBM(6, 4).fit(data, Schedule(rate=1e5))
    saturated_rbm = RBM(6, 4).requires_grad_(False)
    saturated_rbm.hidden_bias.fill_(-40)
    with pytest.raises(sgl.SglError, match="saturated"):
        saturated_rbm.fit(data)
    with pytest.raises(sgl.SglError, match=r"\[0, 1\]"):
        RBM(6, 4).fit(data * 2)
    with pytest.raises(sgl.SglError, match="rate must be one number or 2"):
        RBM(6, 4, (0, 1)).fit(data, Schedule(rate=(0.1, 0.2, 0.3)))
