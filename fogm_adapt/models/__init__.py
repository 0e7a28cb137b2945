"""Linear models of a plant."""

from fogm_adapt.models.linear import LinearModel
from fogm_adapt.models.multi_output import MultiOutputModel

__all__ = ["LinearModel", "MultiOutputModel"]
