"""Fair comparisons of rules."""

from fogm_adapt.evaluation.comparison import compare
from fogm_adapt.evaluation.contenders import Contender
from fogm_adapt.evaluation.result import Comparison

__all__ = ["Comparison", "Contender", "compare"]
