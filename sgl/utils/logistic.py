"""L2-penalized logistic regression by Newton's method, on either device."""

from collections.abc import Sequence

import numpy as np

from sgl.utils.arrays import (
    Array,
    cast_array,
    create_full,
    get_constant,
    get_device,
    get_namespace,
    is_on_gpu,
    to_device,
)

_MAX_STEPS = 100
_GPU_STEPS_PER_CHECK = 10  # a check synchronizes
_CPU_BLOCK_ROWS, _GPU_BLOCK_ROWS = 2**12, 2**22
_WARM_START_ROWS = 30_000
_TOLERANCE = 1e-9  # of the loss for each row
_DAMPING = 1e-12  # relative to the Hessian's trace: equal columns with a tiny penalty would make it singular


def solve_logistic(inputs: Array, labels: Array, prior: Sequence[float], penalty: Sequence[float]) -> Array:
    """Minimize `sum(log loss) + sum(penalty * (parameters - prior)^2) / 2`.

    Args:
        inputs: [rows, columns].
        labels: [rows], from 0 to 1.
        prior, penalty: One number for each column, then one for the intercept.

    Returns:
        The float64 parameters on the device of `inputs`: the weights, then the intercept.
    """
    center, penalties = to_device(np.array([prior, penalty], np.float64), get_device(inputs))
    labels, start, stride = cast_array(labels, "float64"), center, len(labels) // _WARM_START_ROWS
    if stride > 2 and not is_on_gpu(inputs):  # from a sample's solution, two or three steps remain
        sample = labels[::stride]
        start = (
            _minimize_loss(inputs[::stride], sample, center, penalties, start) if np.ptp(sample) else start
        )
    return _minimize_loss(inputs, labels, center, penalties, start)


def _minimize_loss(inputs: Array, labels: Array, center: Array, penalties: Array, start: Array) -> Array:
    """A step that raises the loss is halved. That decision is an array, so a GPU need not synchronize."""
    xp, is_gpu = get_namespace(inputs), is_on_gpu(inputs)
    identity = xp.eye(len(center), dtype=xp.float64, device=center.device)
    best, step = start, xp.zeros_like(start)
    best_loss = get_constant((np.inf,), "float64", get_device(inputs))
    for iteration in range(1, _MAX_STEPS + 1):
        candidate = best - step
        loss, gradient, hessian = _compute_derivatives(inputs, labels, candidate)
        penalty_gradient = penalties * (candidate - center)
        loss, gradient = loss + penalty_gradient @ (candidate - center) / 2, gradient + penalty_gradient
        hessian = hessian + identity * (penalties + _DAMPING * hessian.trace())
        newton_step = (
            xp.linalg.solve_ex(hessian, gradient)[0] if is_gpu else xp.linalg.solve(hessian, gradient)
        )
        is_accepted = loss <= best_loss * (1 + 1e-10)  # the margin absorbs rounding
        best, best_loss = xp.where(is_accepted, candidate, best), xp.where(is_accepted, loss, best_loss)
        step = xp.where(is_accepted, newton_step, step / 2)
        is_checked = not is_gpu or iteration % _GPU_STEPS_PER_CHECK == 0
        if is_checked and is_accepted & (step @ gradient <= _TOLERANCE * len(labels)):
            return best - step
    return best


def _compute_derivatives(inputs: Array, labels: Array, parameters: Array) -> tuple[Array, Array, Array]:
    """The sum of the log losses, its gradient and its Hessian."""
    xp, loss, gradient, hessian = get_namespace(inputs), 0, 0, 0
    block_rows = _GPU_BLOCK_ROWS if is_on_gpu(inputs) else _CPU_BLOCK_ROWS
    buffer = create_full(inputs, (min(block_rows, len(inputs)), len(parameters)), 1, "float64")
    for start in range(0, len(inputs), block_rows):
        block_labels = labels[start : start + block_rows]
        design = buffer[: len(block_labels)]
        design[:, :-1] = inputs[start : start + block_rows]
        logits = design @ parameters
        odds = xp.exp(-abs(logits).clip(max=200))  # of the less probable class
        loss = loss + (xp.log1p(odds) + logits.clip(min=0) - block_labels * logits).sum()
        gradient = gradient + (xp.where(logits > 0, 1, odds) / (1 + odds) - block_labels) @ design
        scaled = design * (xp.sqrt(odds) / (1 + odds))[:, None]
        hessian = hessian + scaled.T @ scaled
    return loss, gradient, hessian
