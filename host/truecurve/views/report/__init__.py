"""The calibration report: one HTML file that needs no network and no scripts."""

from datetime import UTC, datetime

from truecurve.errors import require_type
from truecurve.fitting import Fit
from truecurve.views import canvas
from truecurve.views.model import describe_band
from truecurve.views.pages import environment
from truecurve.views.report import error_plots, family, input_plots, tables
from truecurve.views.report.residuals import Residuals


def calibration_report(result: Fit, title: str) -> str:
    """The page for a fit of any kind. Its size doesn't grow with the table."""
    require_type("The result of run_fit", result, Fit)
    model, provenance = result.model, result.provenance
    fields: dict[str, object] = {
        "title": title,
        "model": model,
        "provenance": provenance,
        "ranges": tables.ranges(result),
        "origin": tables.origin(result),
        "date": datetime.now(UTC).date().isoformat(),
    }
    with canvas.style():
        fields["region"] = input_plots.region(result)
        if model.labels:
            kind = "classifier"
            fields["confusions"] = tables.confusions(result)
            fields["mistakes"] = tables.mistakes(result)
            fields["map"] = input_plots.class_map(result) if len(model.inputs) <= 2 else None
        else:
            kind = "dynamic" if model.history else "regression"
            outputs = Residuals.of(result)
            plots = error_plots.dynamic_plots if model.history else error_plots.regression_plots
            fields["headline"] = tables.headline(result)
            fields["band"] = provenance.band and describe_band(model.outputs, provenance.band)
            fields["errors"] = tables.errors(result)
            fields["largest"] = tables.largest(result, outputs)
            fields["outputs"] = [(output.label, plots(result, output)) for output in outputs]
            fields["sizes"] = error_plots.sizes(result, outputs) if kind == "regression" else None
        if provenance.family:
            kind = "family"
            fields |= family.fields(result, provenance.family)
    return environment(__name__).get_template(f"{kind}.html").render(fields)
