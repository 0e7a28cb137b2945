"""Rules: settings, and the maths that turns an error into a change of weights."""

from fogm_adapt.rules.affine_projection import AffineProjection
from fogm_adapt.rules.base import Rule
from fogm_adapt.rules.classic import ClassicFOGM
from fogm_adapt.rules.fogm import FOGM
from fogm_adapt.rules.ipnlms import IPNLMS
from fogm_adapt.rules.lms import LMS
from fogm_adapt.rules.nlms import NLMS
from fogm_adapt.rules.npvss import NPVSS
from fogm_adapt.rules.rls import RLS

RULES: dict[str, type[Rule]] = {
    "fogm": FOGM,
    "classic": ClassicFOGM,
    "lms": LMS,
    "nlms": NLMS,
    "rls": RLS,
    "npvss": NPVSS,
    "ipnlms": IPNLMS,
    "ap": AffineProjection,
}
"""The rules by their names on the command line and in saved files."""
