"""The tables of a model image as arrays, and back."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from truecurve.dataset import Column, Ints
from truecurve_formats import image
from truecurve_formats.checksum import crc32

Scale = tuple[float, int]  # value = offset + code * 2**-exponent


class Power(NamedTuple):
    """An output whose code is 2**29 where the curve's is `top`, and halves as the curve falls by 1."""

    offset: float
    exponent: int
    top: int


class History(NamedTuple):
    output_lags: int
    input_lags: int
    settling: int  # readings until a guessed start no longer shows
    rate: float  # readings a second; 0 if unknown

    @property
    def depth(self) -> int:
        """The readings that it takes to fill every lag."""
        return max(self.output_lags, self.input_lags)


@dataclass(frozen=True, eq=False)
class Program:
    """docs/model-format.md defines each table. Column 0 of a `_map` is its constant."""

    input_scales: tuple[Scale, ...]
    ranges: Ints  # inputs x (low, high)
    derived: Ints  # derived inputs x (kind, first, second, largest normalising shift)
    axis_map: Ints
    axis_shifts: Ints
    region_map: Ints
    region: Ints  # maps x rows of bits
    terms: Ints  # terms x (parent, axis)
    centre_map: Ints
    fine: bool
    positions: Ints  # centres x dimensions
    sharpness: Ints
    output_scales: tuple[Scale, ...]
    constants: Ints
    trend: Ints  # terms x outputs
    weights: Ints  # centres x outputs
    weight_shifts: Ints
    slopes: Ints  # axes x outputs
    slope_shifts: Ints
    nearness: int | None = None  # set for a classifier, whose outputs here are its classes' scores
    history: History | None = None  # set for a dynamic model, whose inputs here include the lags
    powers: tuple[Power, ...] = ()  # set if the curve is of the outputs' logarithms

    @property
    def input_count(self) -> int:
        """Of the model, which has fewer inputs than its curve if it is dynamic."""
        output_lags, input_lags = (self.history or (0, 0))[:2]
        return (len(self.ranges) - output_lags * len(self.constants)) // (1 + input_lags)


def unpack(model: image.Image) -> Program:
    def table(tag: int, width: int, skip: int = 0) -> Ints:
        return np.array([record[skip:] for record in model.records(tag)], np.int64).reshape(-1, width)

    def dense(tag: int, rows: int, columns: int) -> Ints:
        entries, matrix = table(tag, 3), np.zeros((rows, 1 + columns), np.int64)
        matrix[entries[:, 0], entries[:, 1]] = entries[:, 2]
        return matrix

    axes, dimensions, outputs = model.count(image.AXES), model.dimensions, model.curve_outputs
    per_output, trend = table(image.OUTPUTS, 3, skip=2), table(image.TREND, 1 + outputs)
    centres = table(image.CENTRES, dimensions + 1 + outputs)
    return Program(
        input_scales=tuple(record[:2] for record in model.records(image.INPUTS)),
        ranges=table(image.INPUTS, 2, skip=2),
        derived=table(image.DERIVED, 4),
        axis_map=dense(image.AXIS_MAP, axes, model.curve_inputs + model.count(image.DERIVED)),
        axis_shifts=table(image.AXES, 1)[:, 0],
        region_map=dense(image.REGION_MAP, 2 * model.count(image.REGION), axes),
        region=table(image.REGION, 16 if model.flags & image.SMALL_MAPS else 32),
        terms=np.column_stack(np.divmod(trend[:, 0], 64)),
        centre_map=dense(image.CENTRE_MAP, dimensions, axes),
        fine=bool(model.flags & image.FINE),
        positions=centres[:, :dimensions],
        sharpness=centres[:, dimensions],
        output_scales=tuple(record[:2] for record in model.records(image.OUTPUTS)),
        constants=per_output[:, 2],
        trend=trend[:, 1:],
        weights=centres[:, dimensions + 1 :],
        weight_shifts=per_output[:, 0],
        slopes=table(image.SLOPES, outputs),
        slope_shifts=per_output[:, 1],
        nearness=model.nearness,
        powers=tuple(Power(*record) for record in model.records(image.POWERS)),
        history=History(*model.history) if model.history else None,
    )


def pack(program: Program, columns: Sequence[Column], labels: Sequence[str], checks: Ints) -> bytes:
    """The image of `program`. `columns` are its inputs and then its outputs."""

    def entries(matrix: Ints) -> Ints:
        return np.column_stack([*np.nonzero(matrix), matrix[matrix != 0]])

    per_output = np.column_stack([program.weight_shifts, program.slope_shifts, program.constants])
    records: dict[int, Iterable[Iterable[float]]] = {
        image.INPUTS: [(*a, *b) for a, b in zip(program.input_scales, program.ranges, strict=True)],
        image.OUTPUTS: [(*a, *b) for a, b in zip(program.output_scales, per_output, strict=True)],
        image.DERIVED: program.derived,
        image.AXES: program.axis_shifts[:, None],
        image.AXIS_MAP: entries(program.axis_map),
        image.TREND: np.column_stack([program.terms @ [64, 1], program.trend]),
        image.SLOPES: program.slopes,
        image.CENTRE_MAP: entries(program.centre_map),
        image.CENTRES: np.column_stack([program.positions, program.sharpness, program.weights]),
        image.REGION_MAP: entries(program.region_map),
        image.REGION: program.region,
        image.CLASSES: [] if program.nearness is None else [[program.nearness]],
        image.HISTORY: [program.history] if program.history else [],
        image.POWERS: program.powers,
        image.CHECKS: checks.reshape(-1, 1),
    }
    flags = image.FINE * program.fine | image.SMALL_MAPS * (program.region.shape[1] == 16)
    shape = len(program.ranges), len(program.constants), len(program.centre_map), flags
    formats = image.record_formats(*shape[1:])
    texts = [text for column in columns for text in (column.name, column.unit)]
    names = "\0".join(text.replace("\0", "") for text in [*texts, *labels])
    sections = {image.NAMES: names.encode(errors="replace")}
    for tag, rows in records.items():
        sections[tag] = b"".join(struct.pack(formats[tag], *row) for row in rows)
    return _assemble(shape, sections)


def with_provenance(model: image.Image, provenance: bytes) -> bytes:
    """The same image with another provenance section, or with none if `provenance` is empty."""
    shape = model.curve_inputs, model.curve_outputs, model.dimensions, model.flags
    return _assemble(shape, {**model.sections, image.PROVENANCE: provenance})


def _assemble(shape: tuple[int, int, int, int], sections: Mapping[int, bytes | memoryview]) -> bytes:
    body = b"".join(struct.pack("<I", len(data) << 8 | tag) + data for tag, data in sections.items() if data)
    length = image.HEADER_SIZE + len(body) + 4
    content = struct.pack(image.HEADER, image.MAGIC, length, image.VERSION, *shape) + body
    return content + struct.pack("<I", crc32(content))
