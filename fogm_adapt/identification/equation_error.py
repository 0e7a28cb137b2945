"""ARX: least squares on e in A y = B u + offset + e."""

import numpy as np

from fogm_adapt.identification.dataset import Dataset, Orders, count, gram_matrix
from fogm_adapt.identification.estimate import Estimate, Normal
from fogm_adapt.models.arrays import Array


def equation_error(data: Dataset, estimate: Estimate) -> Array:
    return data.fir(estimate.a, data.y) - estimate.drive(data, data.u)


def arx_normal(data: Dataset, orders: Orders, at: Estimate | None = None) -> Normal:
    """The equations at an estimate, or at zero."""
    output = len(data.signals) - 1
    blocks = [(output, range(1, orders.na + 1)), *enumerate(data.input_columns(orders))]
    size = orders.size + data.has_offset + 1
    gram, rows = np.zeros((size, size)), 0
    for _, batch in data.batches(overlap=orders.reach):
        signals, spans = batch.signals, batch.spans(orders.reach, orders.na)
        if at is not None:
            signals = np.vstack([signals, equation_error(batch, at)])
        gram += gram_matrix(signals, [*blocks, (len(signals) - 1, range(1))], spans)
        rows += count(spans)
    gram[: orders.na] *= -1
    gram[:, : orders.na] *= -1
    return Normal(gram, rows)


def fit_arx(data: Dataset, orders: Orders) -> Estimate:
    normal = arx_normal(data, orders)
    estimate = Estimate("arx", orders, normal.step())
    # Normal equations square the condition number; steps from the true residual win that back.
    for _ in range(2 if normal.factors()[1].min(initial=1) < 1e-6 else 0):
        step = arx_normal(data, orders, estimate).step()
        estimate = estimate._replace(theta=estimate.theta + step)
    return estimate
