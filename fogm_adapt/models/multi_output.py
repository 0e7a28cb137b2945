"""Several outputs of the same inputs."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fogm_adapt.errors import InputError
from fogm_adapt.models import exports, saving
from fogm_adapt.models.arrays import Array, columns
from fogm_adapt.models.linear import LinearModel
from fogm_adapt.storage import PathLike


class MultiOutputModel:
    """One `LinearModel` for each output, each with its own orders. Index it by number or name.

    Parameters
    ----------
    outputs : sequence of LinearModel
        Models of the same inputs and sample time.
    """

    load = staticmethod(LinearModel.load)

    def __init__(self, outputs: Sequence[LinearModel]) -> None:
        self.outputs = tuple(outputs)
        if len({(model.input_names, model.sample_time) for model in self.outputs}) != 1:
            raise InputError("a model needs outputs that share their inputs and sample time")
        self.input_names = self.outputs[0].input_names
        self.output_names = tuple(model.output_name for model in self.outputs)
        self.sample_time = self.outputs[0].sample_time

    @property
    def a(self) -> list[Array]:
        """Each output's `a`."""
        return [model.a for model in self]

    @property
    def b(self) -> list[Array]:
        """Each output's `b`."""
        return [model.b for model in self]

    @property
    def gain(self) -> Array:
        """The steady-state gains, with shape (n_outputs, n_inputs)."""
        return np.vstack([model.gain for model in self])

    def simulate(self, u: ArrayLike, y: ArrayLike | None = None) -> Array:
        """As `LinearModel.simulate`, with `y` and the result of shape (n, n_outputs)."""
        if y is None:
            return np.column_stack([model.simulate(u) for model in self])
        return np.column_stack([model.simulate(u, x) for model, x in self._paired(y)])

    def predict(self, u: ArrayLike, y: ArrayLike) -> Array:
        """As `LinearModel.predict`, with `y` and the result of shape (n, n_outputs)."""
        return np.column_stack([model.predict(u, x) for model, x in self._paired(y)])

    def to_scipy(self) -> Any:
        """A `scipy.signal.dlti` in state-space form, without the offsets."""
        return exports.scipy_system([model.fractions() for model in self], self.sample_time)

    def to_control(self) -> Any:
        """A `control.StateSpace` without the offsets. Needs the `control` extra."""
        return exports.control_system([model.fractions() for model in self], self.sample_time)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON."""
        saving.write_outputs(path, [model.to_dict() for model in self])

    def __getitem__(self, output: int | str) -> LinearModel:
        if isinstance(output, str):
            return dict(zip(self.output_names, self.outputs, strict=True))[output]
        return self.outputs[output]

    def __iter__(self) -> Iterator[LinearModel]:
        return iter(self.outputs)

    def __len__(self) -> int:
        return len(self.outputs)

    def __repr__(self) -> str:
        return f"<MultiOutputModel {'; '.join(model.equation for model in self)}>"

    def _paired(self, y: Any) -> Iterator[tuple[LinearModel, Array]]:
        if set(self.output_names) <= set(getattr(y, "columns", ())):
            y = y[list(self.output_names)]
        return zip(self, columns("y", y, len(self)).T, strict=True)


def joined(outputs: Sequence[LinearModel]) -> LinearModel | MultiOutputModel:
    """One output as itself, several as a `MultiOutputModel`."""
    return outputs[0] if len(outputs) == 1 else MultiOutputModel(outputs)
