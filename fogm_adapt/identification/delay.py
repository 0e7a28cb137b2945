"""A first estimate of each input's delay."""

import numpy as np

from fogm_adapt.identification.dataset import Dataset, Orders, count
from fogm_adapt.identification.equation_error import arx_normal
from fogm_adapt.identification.estimate import bic_size, nested_fits
from fogm_adapt.identification.validation import activity

MAX_SEARCHED_DELAY = 1000


def find_delays(data: Dataset, order: int) -> tuple[int, ...]:
    """Find where each input's effect is strongest, then walk back to where it begins."""
    lengths = data.segments[:, 1] - data.segments[:, 0]
    typical = int(lengths @ lengths / lengths.sum())
    affordable = int(15_000 / np.sqrt(len(data.runs)))
    longest = min(MAX_SEARCHED_DELAY, typical // 4, affordable)
    order = max(min(order, count(data.runs) // (15 * (data.n_inputs + 1))), 1)
    data = _with_lead_in(data, longest + order)
    short = min(order, 4)
    peaks = [0] * data.n_inputs
    for index in [*range(data.n_inputs)] * min(data.n_inputs, 2):  # twice: they hide each other
        peaks[index] = _strongest_lag(data, short, peaks, index, longest)
    starts = [max(peak - 2 * order, 0) for peak in peaks]
    widths = tuple(peak - start + order for peak, start in zip(peaks, starts, strict=True))
    orders = Orders(order, widths, tuple(starts))
    normal = arx_normal(data, orders)
    delays = []
    for index, (start, peak) in enumerate(zip(starts, peaks, strict=True)):
        first = order + sum(widths[:index])
        early = list(range(first, first + min(peak - start + short, widths[index]) - 1))
        others = [k for k in range(len(normal.gram) - 1) if k not in early]
        columns = [*others, *reversed(early), -1]
        costs = nested_fits(normal.gram[np.ix_(columns, columns)])[1][len(others) :]
        delays.append(start + len(early) - bic_size(costs, normal.rows))
    return tuple(delays)


def _with_lead_in(data: Dataset, length: int) -> Dataset:
    """If the input moves mainly in the first rows, which long lags would lose, add rest before."""
    first = data.segments[0, 0]
    changes = [activity(data, index) for index in range(data.n_inputs)]
    if len(data.segments) > 1 or all(x[: first + length].sum() < 0.4 * x.sum() for x in changes):
        return data
    signals = np.pad(data.signals[:, first:], ((0, 0), (length, 0)), mode="edge")
    known = np.pad(data.known[first:], (length, 0), mode="edge")
    segments = np.array([[0, data.segments[0, 1] - first + length]])
    return Dataset(signals, data.zero, segments, known, known)


def _strongest_lag(data: Dataset, order: int, peaks: list[int], index: int, longest: int) -> int:
    """The delay at which a short ARX model fits best; 0 if none beats that by more than chance."""
    widths = [longest + order if k == index else order for k in range(data.n_inputs)]
    delays = [0 if k == index else peak for k, peak in enumerate(peaks)]
    normal = arx_normal(data, Orders(order, tuple(widths), tuple(delays)))
    first, size = order * (1 + index), len(normal.gram)
    others = np.r_[:first, first + longest + order : size - 1]
    windows = np.arange(longest + 1)[:, None] + np.arange(first, first + order)
    picks = np.hstack([np.tile(others, (longest + 1, 1)), windows])
    ridge = 1e-12 * normal.rows + 1e-12 * normal.gram.max()
    grams = normal.gram[picks[:, :, None], picks[:, None, :]] + ridge * np.eye(picks.shape[1])
    cross = normal.gram[-1, picks]
    costs = normal.cost - np.sum(cross * np.linalg.solve(grams, cross[..., None])[..., 0], axis=1)
    score = normal.rows * np.log(np.maximum(costs, ridge)) + 6 * np.log1p(np.arange(longest + 1))
    return int(np.argmin(score))
