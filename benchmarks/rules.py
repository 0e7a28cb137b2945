"""Every structure, rule and dtype: ns a sample through `process` / through `step`."""

import fogm_adapt as fa
from benchmarks import peers
from benchmarks.realtime import stepping
from benchmarks.streams import STRUCTURES, nanoseconds
from benchmarks.timing import best_seconds, number
from fogm_adapt.rules import RULES

SMALL_STEPS = {"lms": fa.LMS(1e-3), "classic": fa.FOGM.classic(1e-3, 1.25, 0.1)}


def print_grid():
    print(f"| Structure | {' | '.join(RULES)} |\n|---|{'--:|' * len(RULES)}")
    for name, build in STRUCTURES.items():
        for dtype in ("float64", "float32"):
            x, d = peers.signals(20_000, dtype)
            cells = []
            for key, rule in RULES.items():
                adaptive = build(rule=SMALL_STEPS.get(key) or rule(), dtype=dtype)
                (stepped,) = best_seconds(stepping(adaptive, x, d), repeats=3)
                times = nanoseconds(adaptive, x, d), stepped / len(x) * 1e9
                cells.append(" / ".join(number(round(time)) for time in times))
            print(f"| {name}, {dtype} | {' | '.join(cells)} |", flush=True)
