"""The report's section on a family: what a new unit can expect from each number of points."""

from matplotlib.ticker import MaxNLocator

from truecurve.dataset import Column
from truecurve.fitting import Fit
from truecurve.provenance import FamilyFacts
from truecurve.views import canvas, family


def fields(result: Fit, facts: FamilyFacts) -> dict[str, object]:
    """Of family.html."""
    return {
        "roles": family.describe_roles(result.model, facts),
        "need": family.describe_need(facts),
        "expected": family.expected_rows(result.model, facts),
        "units": family.unit_rows(result.model, facts),
        "against_points": _against_points(result, facts),
        "sizes": None,
    }


def _against_points(result: Fit, facts: FamilyFacts) -> str:
    outputs, counts = result.model.outputs, [row.points for row in facts.expected]
    figure, panels = canvas.panels(len(outputs), 3)
    for output, (axes, column) in enumerate(zip(panels, outputs, strict=True)):
        medians, worst = (
            [row.rmse[output] for row in facts.expected],
            [row.worst[output] for row in facts.expected],
        )
        axes.plot(counts, medians, "o-", color=canvas.BLUE, ms=3, label="median RMSE")
        axes.plot(counts, worst, "o-", color=canvas.ORANGE, ms=3, label="worst error")
        axes.axhline(
            facts.zero_and_span.rmse[output], linestyle="--", color=canvas.GREY, label="zero and span, RMSE"
        )
        if facts.tolerance:
            axes.axhline(facts.tolerance[output], linestyle="--", color=canvas.RED, label="tolerance")
        if min(medians) > 0:
            axes.set_yscale("log")
            canvas.plain_log_ticks(axes.yaxis, max(worst) / min(medians))
        unit = "% of reading" if result.provenance.is_relative else column.unit
        axes.set(xlabel="points a unit", ylabel=canvas.axis_label(Column("error", unit)))
        axes.set_title(canvas.axis_label(column))
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    canvas.legend(figure)
    return canvas.picture(figure)
