from dataclasses import dataclass
from typing import Any, ClassVar

from fogm_adapt.rules.base import Rule
from fogm_adapt.rules.classic import ClassicFOGM


@dataclass(frozen=True)
class FOGM(Rule):
    orders: tuple[float, float] = (0.25, 1.25)
    step_size: float = 1.0
    per_tap: bool = True

    prefers_whitening: ClassVar[bool] = True
    classic = ClassicFOGM

    def start(self, n_weights: int, dtype: Any, period: int) -> Any:
        raise NotImplementedError
