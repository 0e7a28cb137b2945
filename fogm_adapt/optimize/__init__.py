"""The paper's method on deterministic functions, and its formulas."""

from fogm_adapt.optimize.descent import minimize
from fogm_adapt.optimize.theory import converges, cycle_bound, recommended_delta

__all__ = ["converges", "cycle_bound", "minimize", "recommended_delta"]
