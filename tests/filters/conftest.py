"""Every public structure and rule, found by looking, so that a new one is tested at once."""

import inspect

import numpy as np
import pytest
from scipy.signal import lfilter

import fogm_adapt as fa
from fogm_adapt.rules import RULES

H = np.array([0.5, -0.3, 0.2, 0.1])
# Whatever a constructor requires, by its name. With these, every structure can model H.
ARGUMENTS = {"n_taps": 4, "na": 1, "nb": 4, "nk": 0, "secondary_path": [1.0], "block_size": 16}
# The published rule's plain form never settles, as its own theory says.
SETTINGS = {fa.FOGM.classic: {"order": 1.25, "delta": 0.1}}
PUBLIC = [getattr(fa, name) for name in fa.__all__]
STRUCTURES = [
    kind
    for kind in PUBLIC
    if inspect.isclass(kind)
    and issubclass(kind, fa.AdaptiveFilter)
    and not inspect.isabstract(kind)
]


class Subject:
    """One structure with one rule and dtype."""

    def __init__(self, structure, rule, dtype="float64"):
        self.structure, self.rule, self.dtype = structure, rule, dtype

    def __call__(self, **options):
        parameters = inspect.signature(self.structure).parameters
        arguments = {name: value for name, value in ARGUMENTS.items() if name in parameters}
        return self.structure(**{**arguments, "rule": self.rule, "dtype": self.dtype, **options})

    def __repr__(self):
        return f"{self.structure.__name__}-{type(self.rule).__name__}-{self.dtype}"

    def signals(self, length=3000, noise=0.0, seed=0):
        rng = np.random.default_rng(seed)
        x = rng.standard_normal(length)
        return x, self.respond(x) + noise * rng.standard_normal(length)

    @staticmethod
    def respond(x):
        return lfilter(H, 1, x)


def is_time_domain(structure):
    return hasattr(structure, "predict")


DEFAULTS = [
    Subject(kind, fa.FOGM(), dtype) for kind in STRUCTURES for dtype in ("float64", "float32")
]
RIVALS = [
    Subject(kind, rule(**SETTINGS.get(rule, {})))
    for kind in STRUCTURES
    for rule in RULES.values()
    if rule is not fa.FOGM and (is_time_domain(kind) or rule is fa.NLMS)
]
GROUPS = {
    "subject": DEFAULTS + RIVALS,
    "default": DEFAULTS,
    "normalised": [s for s in DEFAULTS + RIVALS if not s.rule.can_diverge],
    "timely": [s for s in DEFAULTS + RIVALS if is_time_domain(s.structure)],
    "timely_default": [s for s in DEFAULTS if is_time_domain(s.structure)],
    "timely_structure": [kind for kind in STRUCTURES if is_time_domain(kind)],
}


def pytest_generate_tests(metafunc):
    for name, group in GROUPS.items():
        if name in metafunc.fixturenames:
            # One worker takes each structure, so that nothing is compiled twice.
            kinds = [getattr(item, "structure", item).__name__ for item in group]
            marked = [
                pytest.param(item, marks=pytest.mark.xdist_group(kind))
                for item, kind in zip(group, kinds, strict=True)
            ]
            metafunc.parametrize(
                name, marked, ids=lambda item: getattr(item, "__name__", repr(item))
            )


@pytest.fixture(scope="session")
def make_subject():
    return Subject


@pytest.fixture
def rng():
    return np.random.default_rng(7)
