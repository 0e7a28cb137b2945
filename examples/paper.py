"""Redraw the figures and tables of arXiv:1903.03239 into ./paper/.

The paper's tables come out with half its stated step, so Examples 1 and 3 use half. Where the
text does not give the values that it sweeps, the legends show the ones chosen here.
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import fogm_adapt as fa
from fogm_adapt.optimize import cycle_bound, recommended_delta

FOLDER = Path("paper")


def run(rule, steps, centre=3, start=(-1, 0), power=2):
    """Minimise |t − c|^power, and return c − t_k for k = 1, 2, ..."""
    result = fa.minimize(
        lambda t: abs(t - centre) ** power,
        start[1],
        jac=lambda t: power * np.sign(t - centre) * abs(t - centre) ** (power - 1),
        rule=fa.FOGM.classic(*rule),
        x_previous=start[0],
        max_iter=steps,
        tol=0,
    )
    return centre - result.path


def draw(number, panels):
    """One figure: for each panel's title, a curve of the distance for each label."""
    figure = Figure(figsize=(2.5 + 3.5 * len(panels), 4.2), layout="constrained")
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, curves) in zip(row, panels.items(), strict=True):
        for label, distance in curves.items():
            k = np.arange(1, len(distance) + 1)
            shown = np.where(abs(distance) < 1e16, abs(distance) + 1e-16, np.nan)
            axes.semilogy(k, shown, "--" if label == "switching" else "-", label=label)
        axes.set(title=title, xlabel="Iteration k", ylabel="Distance |t − c|")
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(FOLDER / f"figure{number}.png")


def tabulate(title, curves, first):
    print(f"\n{title}: c − t_k\n{'k':12}", *(f"{k:10}" for k in range(first, first + 6)))
    for label, distance in curves.items():
        print(f"{label:12}", *(f"{value:10.2e}" for value in distance[first - 1 : first + 5]))


def forms(step_size, steps, centre):
    """The four methods of Examples 4 and 5."""
    delta = recommended_delta(step_size, lipschitz=2, order=1.3)
    rules = {
        "α = 0.7": (step_size, 0.7),
        "α = 1": (step_size, 1),
        "α = 1.3, with δ": (step_size, 1.3, delta),
        "switching": (step_size, (0.7, 1.3), delta),
    }
    return {label: run(rule, steps, centre, start=(0, 1)) for label, rule in rules.items()}


FOLDER.mkdir(exist_ok=True)

orders = (1.2, 1.4, 1.6, 1.8)
by_order = {f"α = {order}": run((0.005, order), 1100) for order in (1, *orders)}
draw(1, {"Example 1: the plain form": by_order})
tabulate("Table I", by_order, first=1060)
print("Bounds at ρ = 0.01:", *(f"{cycle_bound(0.01, 2, order):.1e}" for order in orders))

by_step = {f"ρ = {step}": run((step, 1.5), 100) for step in (0.01, 0.1, 1, 10)}
draw(2, {"Example 2: α = 1.5 never diverges": by_step})

by_delta = {f"δ = {delta}": run((0.05, 1.5, delta), 150) for delta in (0, 0.04, 0.4, 0.004)}
draw(3, {"Example 3: the modified form": by_delta | {"α = 1": run((0.05, 1), 150)}})
tabulate("Table II", by_delta, first=140)

draw(4, {f"Example 4: c = {centre}": forms(0.01, 150, centre) for centre in (3, 1000, 100_000)})
draw(5, {f"Example 5: ρ = {step}": forms(step, 60, 100) for step in (0.1, 0.4, 2.5)})

cusp = {"centre": 100, "power": 4 / 3}
by_order = {f"α = {order}": run((2, order), 100, **cusp) for order in (0.6, 0.8, 1, 1.3)}
draw(6, {"Example 6: |t − c|^(4/3), ρ = 2": by_order})

panels = {}
for step in (2, 0.9):  # the stated step diverges; any below 0.945 shows the paper's point
    panels[f"Example 6: ρ = {step}"] = near_a_third = {
        f"α = {order}": run((step, order), 600, **cusp) for order in (0.332, 0.334)
    }
    tabulate(f"Table III at ρ = {step}", near_a_third, first=455)
draw(7, panels)
print(f"\nThe figures are in {FOLDER}/")
