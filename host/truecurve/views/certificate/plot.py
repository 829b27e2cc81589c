"""The certificate's plot of errors against their limits."""

from typing import Any

import numpy as np

from truecurve.verification import Verification
from truecurve.verification.amounts import amounts_at
from truecurve.views import canvas


def error_plot(result: Verification, output: int) -> str:
    """Its marks differ in shape as well as colour, for a printer with none."""
    column, shown = result.model.outputs[output], canvas.sample(result.errors[:, output])
    true, errors = result.measured.true[shown, output], result.errors[shown, output]
    uncertainty, passes = result.uncertainty[shown, output], result.passes[shown, output]
    crowd = canvas.is_crowd(len(shown))
    with canvas.style():
        figure, (axes,) = canvas.panels(1, 1, 2.3)
        across = np.union1d(np.linspace(true.min(), true.max(), 100), np.clip(0, true.min(), true.max()))
        limit = amounts_at([result.tolerance[output]], across)
        look: dict[str, Any] = {
            "color": canvas.INK,
            "linestyle": "--",
            "linewidth": 0.9,
            "marker": "_" if len(across) == 1 else "",
        }
        axes.plot(across, limit, label="tolerance", **look)
        axes.plot(across, -limit, **look)
        if result.as_found:
            found = result.found_errors[shown, output]
            axes.plot(
                true,
                found,
                "s",
                color=canvas.GREY,
                fillstyle="none",
                markersize=4,
                label="as found",
                rasterized=crowd,
            )
        name = "as left" if result.as_found else "error"
        for chosen, marker, colour, label in (
            (passes, "o", canvas.BLUE, f"{name}, ± U"),
            (~passes, "x", canvas.RED, "failed"),
        ):
            if chosen.any():
                points = true[chosen], errors[chosen], uncertainty[chosen]
                axes.errorbar(
                    *points,
                    fmt=marker,
                    color=colour,
                    markersize=4,
                    capsize=2,
                    linewidth=0.8,
                    label=label,
                    rasterized=crowd,
                )
        canvas.log_x(axes, true)
        axes.set_xlabel(canvas.axis_label(column))
        axes.set_ylabel(canvas.short(f"error [{column.unit}]") if column.unit else "error")
        canvas.legend(figure)
        return canvas.picture(figure)
