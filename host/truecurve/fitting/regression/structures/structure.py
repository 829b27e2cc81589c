"""A structure is all that is chosen about a small model. Its `fit` finds the rest, from any rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from truecurve.curve import Curve
from truecurve.dataset import Column, Floats
from truecurve.fitting.regression.dense import Dense
from truecurve.fitting.validation.rows import Rows


@dataclass(frozen=True, eq=False)
class Training:
    """The rows that one model may see: the whole table's, or a fold's."""

    rows: Rows
    parent: Dense | None = None  # of the whole table
    is_fold: bool = False

    @cached_property
    def dense(self) -> Dense:
        assert self.parent
        return self.parent.refitted(self.rows) if self.is_fold else self.parent


@dataclass(frozen=True, eq=False, kw_only=True)
class Structure(ABC):
    probes: Floats | None = None  # if set, it is distilled: fitted to the dense model's values there
    lift: Floats | None = None  # if set, it is fitted to the outputs' logarithms
    fine: bool = True  # whether a board computes centres' distances with the extra bits

    def fit(self, training: Training) -> Curve:
        rows = training.rows
        return self.fit_rows(
            rows if self.probes is None else rows.loss.rows(self.probes, training.dense(self.probes))
        )

    def fit_rows(self, rows: Rows) -> Curve:
        return replace(self._solve(rows.logarithmic(self.lift)), lift=self.lift)

    def describe(self, columns: Sequence[Column]) -> str:
        source = "fitted to the rows" if self.probes is None else "distilled from a dense model"
        shape, inputs = self._describe([column.name for column in columns])
        outputs = "" if self.lift is None else "logarithmic outputs"
        return "; ".join(filter(None, [f"{shape}, {source}", inputs, outputs]))

    @abstractmethod
    def _solve(self, rows: Rows) -> Curve: ...

    @abstractmethod
    def _describe(self, names: list[str]) -> tuple[str, str]:
        """Its shape, and any transform of its inputs."""
