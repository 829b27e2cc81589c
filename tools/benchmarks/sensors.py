"""Simulated low-noise sensors. Each draws its own constants from the generator that it is given."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from truecurve.dataset import Dataset, Floats
from truecurve.simulation.bridge import bridge_voltages

NOISE = 1e-4  # of each true value's span, on the training rows
TEST_ROWS = 2000
_SHAPES: tuple[Callable[[Floats], Floats], ...] = (
    np.tanh,
    np.sin,
    lambda drive: 1 / (1 + drive * drive),
    lambda drive: np.logaddexp(0, 2 * drive),
)


@dataclass(frozen=True)
class Sensor:
    rows: int
    states: int  # how many quantities vary
    respond: Callable[[Floats], tuple[list[Floats], list[Floats]]]  # states in [0, 1] to (inputs, outputs)

    def tables(self, rng: Generator) -> tuple[Dataset, Dataset]:
        """A noisy calibration at random states, and noise-free test rows."""
        x, y = map(np.column_stack, self.respond(rng.random((self.states, self.rows + TEST_ROWS))))
        noisy = y[: self.rows] + NOISE * np.ptp(y, axis=0) * rng.standard_normal((self.rows, y.shape[1]))
        return Dataset.from_arrays(x[: self.rows], noisy), Dataset.from_arrays(x[self.rows :], y[self.rows :])


def thermistor(rng: Generator) -> Sensor:
    beta = rng.uniform(3300, 4300)

    def respond(state: Floats) -> tuple[list[Floats], list[Floats]]:
        celsius = -30 + 150 * state[0]
        return [1e4 * np.exp(beta / (celsius + 273.15) - beta / 298.15)], [celsius]

    return Sensor(60, 1, respond)


def turbidity(rng: Generator) -> Sensor:
    extinction, drift = rng.uniform(1.5, 2.5), rng.uniform(0.003, 0.008)

    def respond(state: Floats) -> tuple[list[Floats], list[Floats]]:
        celsius = 5 + 35 * state[1]
        light = np.exp(-extinction * state[0]) + 0.08 * state[0] / (0.3 + state[0])
        return [4.2 * light * (1 - drift * (celsius - 25)), celsius], [1000 * state[0]]

    return Sensor(100, 2, respond)


def pressure(rng: Generator) -> Sensor:
    bow, gain_drift, zero_drift = rng.uniform([0.02, 1e-3, 1e-4], [0.08, 3e-3, 5e-4])

    def respond(state: Floats) -> tuple[list[Floats], list[Floats]]:
        warm = 125 * state[1] - 65
        strain = state[0] / (1 + bow * state[0] ** 2) * np.exp(-gain_drift * warm) + zero_drift * warm
        return [8e6 * strain, 1e3 * (1 + 3.9e-3 * warm + 1e-5 * warm**2)], [700 * state[0]]

    return Sensor(80, 2, respond)


def bridge(rng: Generator) -> Sensor:
    p = rng.uniform(3, 10)

    def respond(state: Floats) -> tuple[list[Floats], list[Floats]]:
        x, y = 0.1 + 0.8 * state
        return list(bridge_voltages(x, y, p)), [x, y]

    return Sensor(250, 2, respond)


def ndir(rng: Generator) -> Sensor:
    depth, strength, power = rng.uniform([0.3, 0.2, 0.7], [0.6, 0.5, 0.95])

    def respond(state: Floats) -> tuple[list[Floats], list[Floats]]:
        percent, kelvin, lamp = 0.05 + 5 * state[0], 263 + 60 * state[1], 0.6 + 0.8 * state[2]
        absorbed = depth * (1 - np.exp(-strength * (percent * 293 / kelvin) ** power))
        return [lamp * (1 - absorbed) * (1 + 8e-4 * (kelvin - 293)), 1.1 * lamp, kelvin - 273.15], [percent]

    return Sensor(150, 3, respond)


def magnet(rng: Generator) -> Sensor:
    gap = rng.uniform(9, 13)

    def respond(state: Floats) -> tuple[list[Floats], list[Floats]]:
        x, y, z = 6 * state[0] - 3, 6 * state[1] - 3, gap + 4 * state[2]
        squared = x * x + y * y + z * z
        return [1e5 * value / squared**2.5 for value in (3 * x * z, 3 * y * z, 3 * z * z - squared)], [
            x,
            y,
            z,
        ]

    return Sensor(300, 3, respond)


def flow_probe(rng: Generator) -> Sensor:
    cone = rng.uniform(0.6, 0.85)

    def respond(state: Floats) -> tuple[list[Floats], list[Floats]]:
        yaw, pitch, speed = 0.7 * state[0] - 0.35, 0.7 * state[1] - 0.35, 10 + 20 * state[2]
        along, across, up = np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)
        sides = [along * np.cos(cone) + side * np.sin(cone) for side in (across, -across, up, -up)]
        holes = [0.6 * speed**2 * (2.25 * facing**2 - 1.25) for facing in (along, *sides)]
        return holes, [np.degrees(yaw), np.degrees(pitch), speed]

    return Sensor(300, 3, respond)


def gas_array(rng: Generator) -> Sensor:
    affinity, power = rng.uniform(0.2, 1, (4, 2)) + 3 * np.eye(2)[[0, 1, 0, 1]], rng.uniform(0.4, 0.7, 4)
    warmth, damp = rng.uniform(0.2, 0.6, (2, 4))

    def respond(state: Floats) -> tuple[list[Floats], list[Floats]]:
        air = np.exp(-np.outer(warmth, state[2])) * (0.5 + state[3]) ** -damp[:, None]
        ohms = 5e4 * air * (1 + 3 * affinity @ state[:2]) ** -power[:, None]
        return [*ohms, 10 + 30 * state[2], 20 + 60 * state[3]], [200 * state[0], 50 * state[1]]

    return Sensor(300, 4, respond)


def drawn(rng: Generator, most_inputs: int = 6, least_inputs: int = 1) -> Sensor:
    """1 or more inputs and 1 to 3 outputs: a plane plus a few saturating, wavy or peaked responses."""
    inputs, outputs, effects = rng.integers([least_inputs, 1, 2], [most_inputs + 1, 4, 5])
    directions = rng.standard_normal((effects, inputs))
    directions *= rng.uniform(2, 4, (effects, 1)) / np.linalg.norm(directions, axis=1, keepdims=True)
    shapes = [_SHAPES[index] for index in rng.integers(len(_SHAPES), size=effects)]
    shifts, mixing = rng.uniform(-0.5, 0.5, (effects, 1)), rng.standard_normal((outputs, effects + inputs))

    def respond(state: Floats) -> tuple[list[Floats], list[Floats]]:
        drives = directions @ (state - 0.5) + shifts
        responses = [shape(drive) for shape, drive in zip(shapes, drives, strict=True)]
        return list(3.3 * state), list(mixing @ np.vstack([*responses, state]))

    return Sensor(int(60 + 60 * inputs), int(inputs), respond)


SENSORS = (thermistor, turbidity, pressure, bridge, ndir, magnet, flow_probe, gas_array, *[drawn] * 4)


def draw_table(rng: Generator) -> tuple[str, Dataset, Dataset]:
    """Any of the sensors of several inputs, with a table of any size and noise, as a grid or a scatter."""
    draw = SENSORS[rng.integers(1, len(SENSORS) - 1)]
    sensor = draw(rng)
    rows = round(sensor.rows * 10 ** rng.uniform(-0.75, 0))
    states = rng.random((sensor.states, rows))
    levels = round(rows ** (1 / sensor.states))
    on_grid = levels > 2 and rng.random() < 0.5
    if on_grid:
        states = np.indices((levels,) * sensor.states).reshape(sensor.states, -1) / (levels - 1)
    x, y = map(np.column_stack, sensor.respond(states))
    test_x, test_y = map(np.column_stack, sensor.respond(rng.uniform(0.03, 0.97, (sensor.states, 500))))
    noise, in_readings = rng.choice([0, 1e-4, 1e-3, 1e-2]), rng.random() < 0.4
    noisy = x if in_readings else y
    noisy += noise * noisy.std(axis=0) * 3 * rng.standard_normal(noisy.shape)
    where = "readings" if in_readings else "truth"
    name = f"{draw.__name__}, {'grid' if on_grid else 'scatter'}, noise {noise:g} in the {where}"
    span = np.ptp(test_y, axis=0)
    return name, Dataset.from_arrays(x, y / span), Dataset.from_arrays(test_x, test_y / span)
