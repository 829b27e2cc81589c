"""Fits, sizes, validates and scores structures on one table."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from truecurve.curve import Curve
from truecurve.dataset import Floats
from truecurve.fitting.assemble import Assembler
from truecurve.fitting.budget import Budget
from truecurve.fitting.options import Progress
from truecurve.fitting.regression.procedure import Procedure
from truecurve.fitting.regression.reference import Reference
from truecurve.fitting.regression.relative import logarithmic_lift
from truecurve.fitting.regression.select import Score
from truecurve.fitting.regression.structures.centres import Centres
from truecurve.fitting.regression.structures.polynomial import Polynomial, WithTrend
from truecurve.fitting.regression.structures.structure import Structure
from truecurve.fitting.regression.tuning import TUNING
from truecurve.fitting.validation.calibration import Calibration


@dataclass(frozen=True, eq=False)
class Candidate:
    structure: Structure
    curve: Curve  # of all the rows
    size: int  # bytes
    gap: Floats  # each output's RMS difference from the dense model
    held_out: Floats | None = None  # once it is validated


@dataclass(frozen=True, eq=False)
class Judge:
    """Scores candidates for one table and budget."""

    procedure: Procedure
    reference: Reference
    assembler: Assembler
    budget: Budget
    seed: int
    progress: Progress

    @property
    def calibration(self) -> Calibration:
        return self.procedure.calibration

    @cached_property
    def lifts(self) -> list[Floats | None]:
        """For models of the outputs as they are, and perhaps for models of their logarithms."""
        lift = logarithmic_lift(self.calibration)
        return [None] if lift is None else [None, lift]

    def candidate(self, structure: Structure, curve: Curve | None = None) -> Candidate:
        curve = curve or structure.fit(self.procedure.whole)
        size = self.size(structure) if isinstance(structure, WithTrend) else self.assembler.size_of(curve)
        return Candidate(structure, curve, size, self.reference.gap(curve))

    def size(self, structure: WithTrend) -> int:
        centres = structure.count if isinstance(structure, Centres) else 0
        return self.assembler.size(structure.axes, structure.degree, centres, structure.lift)

    def validated(self, candidate: Candidate) -> Candidate:
        if candidate.held_out is not None or not len(self.procedure.folds):
            return candidate
        self.progress(f"Validating a model of {candidate.size} bytes")
        return replace(candidate, held_out=self.procedure.held_out(candidate.structure))

    def score(self, candidate: Candidate) -> Score:
        reference, structure = self.reference, candidate.structure
        return Score(
            size=candidate.size,
            distance=reference.pooled(candidate.gap / self._uncertainty),
            is_simple=isinstance(structure, Polynomial) and structure.degree <= 2,
            stray=reference.relative(candidate.gap),
            turns_back=not self.keeps_direction(candidate.curve),
            losses=None if candidate.held_out is None else self._losses(candidate.held_out),
        )

    def keeps_direction(self, curve: Curve) -> bool:
        if curve.direct or not self.reference.directions.any():
            return True
        return bool((np.diff(curve(self.reference.probes.x), axis=0) * self.reference.directions >= 0).all())

    @cached_property
    def _uncertainty(self) -> Floats:
        spares_centres = self.budget == Budget() and len(self.calibration.varying) > 1
        floor = TUNING.centres_floor * self.calibration.rows.span if spares_centres else 0
        return np.hypot(self.reference.uncertainty, floor)

    def _losses(self, held_out: Floats) -> Floats:
        checked = self.procedure.folds.checked
        rows = self.calibration.readings[checked]
        squares = (rows.errors(held_out[checked]) ** 2 + (1e-7 * rows.span) ** 2) / self.reference.error**2
        return np.bincount(np.unique(rows.points, return_inverse=True)[1], squares.sum(axis=1)).astype(float)
