"""Identify a heater from a CSV log, then use the model to plan a step.

python examples/identify_plant.py [log.csv INPUT OUTPUT]
"""

import sys

import numpy as np
import pandas as pd

import fogm_adapt as fa


def write_demo_log(path):
    """A heater with a lag of 20 samples and a delay of 3, seen through a noisy sensor."""
    rng = np.random.default_rng(0)
    heater = np.repeat(rng.choice([0, 30, 60, 100], 20), 40)
    plant = fa.LinearModel([1, -0.95], [0, 0, 0, 0.02], offset=1.05)
    temperature = plant.simulate(heater) + 0.3 * rng.standard_normal(len(heater))
    pd.DataFrame({"heater": heater, "temperature": temperature.round(2)}).to_csv(path, index=False)


if len(sys.argv) > 1:
    path, input_name, output_name = sys.argv[1:]
else:
    path, input_name, output_name = "demo_log.csv", "heater", "temperature"
    write_demo_log(path)

log = pd.read_csv(path)
fit = fa.identify(log[input_name], log[output_name])
print(fit)
fit.plot("fit.png")
fit.model.save("model.json")

planned = fit.model.simulate(np.full(200, 50))
print(f"\nWith {input_name} held at 50, {output_name} settles at {planned[-1]:.1f}.")
