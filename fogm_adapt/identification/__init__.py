"""Models from recorded input and output."""

from fogm_adapt.identification.api import identify
from fogm_adapt.identification.output_fit import OutputFit
from fogm_adapt.identification.result import Identification

__all__ = ["Identification", "OutputFit", "identify"]
