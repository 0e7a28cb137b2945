"""Who takes part in a comparison, and the settings that each may choose from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fogm_adapt.datasets import Scene
from fogm_adapt.errors import InputError
from fogm_adapt.rules import FOGM, IPNLMS, LMS, NLMS, NPVSS, RLS, AffineProjection, Rule

Sweeps = Sequence[Sequence[Rule]]


@dataclass(frozen=True)
class Contender:
    """A rule that is given its best setting on each scene.

    Attributes
    ----------
    label : str
    sweeps : callable
        ``sweeps(scene, whiten)`` returns lists of rules. Along each list one setting rises.
        Where a list ends at the rule's own limit, repeat that end: it then counts as inside.
    whiten : bool, optional
        As for the filters.
    """

    label: str
    sweeps: Callable[[Scene, bool | None], Sweeps]
    whiten: bool | None = None

    @classmethod
    def among(cls, label: str, *sweeps: Sequence[Rule], whiten: bool | None = None) -> "Contender":
        """A contender with the same lists of rules for every scene."""
        return cls(label, partial(_given, sweeps), whiten)


def _given(sweeps: Sweeps, scene: Scene, whiten: bool | None) -> Sweeps:
    return sweeps


def half_octaves(lowest: float, highest: float) -> list[float]:
    """Powers of √2 from 2^lowest to 2^highest."""
    return (2.0 ** np.arange(lowest, highest + 0.25, 0.5)).tolist()


NORMALISED_STEPS = [*half_octaves(-16, 0.5), 1.9]


def _raw_steps(scene: Scene, whiten: bool | None, factor: float = 1.0) -> list[float]:
    """Steps in the signal's units, from far below 1/‖x‖² to past the edge of stability."""
    energy = scene.n_weights * np.mean(scene.x**2)
    energies = [energy + scene.settings.get("na", 0) * np.mean(scene.d**2), energy]
    if whiten:  # whitening lowers the power of a delay line, and sets that of other regressors to 1
        energies = [energy, energy / 2**12] if scene.structure == "fir" else [scene.n_weights]
    steps = half_octaves(-18, 3 + np.log2(max(energies) / min(energies)))
    return [float(step * factor / max(energies)) for step in steps]


def _lms(scene: Scene, whiten: bool | None) -> Sweeps:
    return [[LMS(step) for step in _raw_steps(scene, whiten)]]


def _leaky_lms(scene: Scene, whiten: bool | None) -> Sweeps:
    steps = _raw_steps(scene, whiten)
    # A thousandth of the least power that the sweep allows for. Left free, γ would choose 0.
    leakage = 8e-3 / (steps[-1] * scene.n_weights)
    return [[LMS(step, leakage) for step in steps]]


def _sign_lms(scene: Scene, whiten: bool | None) -> Sweeps:
    return [[LMS(step, sign_error=True) for step in _raw_steps(scene, whiten, scene.d.std() / 4)]]


def _classic(scene: Scene, whiten: bool | None) -> Sweeps:
    """The plain, modified and switching forms, with δ a thousandth of a typical weight."""
    size = float(scene.d.std() / scene.x.std()) if scene.structure == "fir" else 1.0
    delta = 1e-3 * size
    forms: dict[Any, float] = {0.5: 0, 0.75: 0, 1.25: delta, 1.5: delta, (0.7, 1.3): delta}
    sweeps = []
    for order, offset in forms.items():
        usual_gain = delta ** (1 - np.max(order))
        steps = _raw_steps(scene, whiten, 1 / usual_gain)
        sweeps.append([FOGM.classic(step, order, offset) for step in steps])
    return sweeps


def _rls(scene: Scene, whiten: bool | None) -> Sweeps:
    memories = [max(scene.n_weights * 2**k, 2) for k in range(11)]
    return [[*(RLS(1 - 1 / memory) for memory in memories), RLS(1.0), RLS(1.0)]]


def _npvss(scene: Scene, whiten: bool | None) -> Sweeps:
    """The noise power is either estimated, or given at whatever value does best."""
    powers = [float(np.mean(scene.d**2)) * share for share in half_octaves(-20, 2)]
    estimated = [NPVSS(memory=memory) for memory in (1.0, *half_octaves(0, 14))]
    return [estimated, *([NPVSS(power, memory) for power in powers] for memory in (2.0, 8.0))]


CONTENDERS = {
    "fogm": Contender.among("FOGM", [FOGM()]),
    "order-1": Contender.among(
        "FOGM at order 1", [FOGM((1, 1), 2.0**power) for power in range(-8, 29)]
    ),
    "classic": Contender("FOGM as published", _classic),
    "lms": Contender("LMS", _lms),
    "leaky-lms": Contender("Leaky LMS", _leaky_lms),
    "sign-lms": Contender("Sign-error LMS", _sign_lms),
    "nlms": Contender.among("NLMS", [NLMS(step) for step in NORMALISED_STEPS]),
    "npvss": Contender("NPVSS", _npvss),
    "ipnlms": Contender.among(
        "IPNLMS", *([IPNLMS(step, alpha) for step in NORMALISED_STEPS] for alpha in (-0.5, 0, 0.5))
    ),
    "ap": Contender.among(
        "Affine projection",
        *([AffineProjection(step, order) for step in NORMALISED_STEPS] for order in (2, 4)),
    ),
    "rls": Contender("RLS", _rls),
}
BASELINE = CONTENDERS["nlms"]
DEFAULT_RULES = (
    *("fogm", "order-1", "lms", "leaky-lms", "sign-lms", "nlms", "npvss", "ipnlms"),
    *("nlms+w", "npvss+w", "ipnlms+w", "rls"),
)

Entry = str | Rule | Contender


def contender(entry: Entry) -> Contender:
    """A name is swept, with whitening if it ends in "+w"; a rule runs as it is."""
    if isinstance(entry, Contender):
        return entry
    if isinstance(entry, Rule):
        return Contender.among(repr(entry), [entry])
    name = str(entry).lower()
    if (found := CONTENDERS.get(name.removesuffix("+w"))) is None:
        raise InputError(
            f"no rule is named {entry!r}; choose from {', '.join(CONTENDERS)},"
            " and add +w for whitening"
        )
    if name.endswith("+w"):
        return replace(found, label=f"{found.label}, whitened", whiten=True)
    return found


def line_up(rules: Entry | Iterable[Entry] | Mapping[str, Entry]) -> list[Contender]:
    """The contenders in the order given, with the baseline added if it is missing."""
    if isinstance(rules, Mapping):
        listed = [replace(contender(entry), label=str(label)) for label, entry in rules.items()]
    elif isinstance(rules, Iterable) and not isinstance(rules, str):
        listed = [contender(entry) for entry in rules]
    else:
        listed = [contender(rules)]
    if BASELINE not in listed:
        listed.append(BASELINE)
    labels = [entry.label for entry in listed]
    for label in labels:
        if labels.count(label) > 1:
            raise InputError(f'two rules have the label "{label}" (tuned NLMS always takes part)')
    return listed
