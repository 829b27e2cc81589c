"""The options of `fit` that shape the model. They reach it under the names of the Python API."""

from collections.abc import Callable

import click

from truecurve.fit_choices import CRITERIA, FORMS, METHODS, REDUCTIONS, SEARCH_NAMES


def _tolerance(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    if "%" in text and ctx.params.get("loss") != "relative":
        raise click.BadParameter("A percentage of the reading needs --loss relative.")
    return parse_tolerance(ctx, param, ",".join(part.strip().removesuffix("%") for part in text.split(",")))


def parse_tolerance(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    try:
        values = tuple(map(float, text.split(",")))
    except ValueError:
        values = (0,)
    if not all(0 < value < float("inf") for value in values):
        raise click.BadParameter("Give a number above zero, as in 0.5, or one for each output, as in 0.5,2.")
    return values


def _lags(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, int] | str | None:
    if text in (None, "auto"):
        return text
    try:
        outputs, inputs = map(int, str(text).split(","))
    except ValueError:
        raise click.BadParameter(
            "Give auto, or the numbers of past outputs and past inputs, as in 2,3."
        ) from None
    return outputs, inputs


_OPTIONS = (
    click.option(
        "--form",
        type=click.Choice(FORMS),
        default="auto",
        metavar="FORM",
        help="If you know the sensor's: linear, poly2 to poly9, power, or exact (through every point).",
    ),
    click.option("--keep-all", is_flag=True, help="Fit every row, even one that the others contradict."),
    click.option(
        "--max-centres", type=click.IntRange(min=0), metavar="N", help="The best model within N centres."
    ),
    click.option(
        "--max-bytes", type=click.IntRange(min=1), metavar="N", help="The best model within N bytes."
    ),
    click.option(
        "--tolerance",
        metavar="E",
        callback=_tolerance,
        help="The smallest model with a validated worst error within E: in the outputs' units, or percent "
        "with --loss relative. One figure, or one for each output.",
    ),
    click.option(
        "--loss",
        type=click.Choice(["absolute", "relative"]),
        default="absolute",
        is_eager=True,
        help="Minimise the error itself, or as a percentage of the reading.",
    ),
    click.option(
        "--lags",
        metavar="auto|OUT,IN",
        callback=_lags,
        help="A dynamic model, which remembers past readings.",
    ),
    click.option("--rate", type=float, metavar="HZ", help="With --lags: the table's rows a second."),
    click.option(
        "--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Seeds folds and starts."
    ),
    click.option(
        "--method", type=click.Choice(["auto", *METHODS]), help="Ours (auto), or one of the papers'."
    ),
    click.option("--search", type=click.Choice(SEARCH_NAMES), help="How lssvm or svr finds its parameters."),
    click.option("--criterion", type=click.Choice(CRITERIA), help="What an lssvm search scores."),
    click.option("--reduce", type=click.Choice(REDUCTIONS), help="How lssvm or svr cuts its support set."),
    click.option("--evaluations", type=int, metavar="N", help="The search's budget."),
    click.option("--c", type=float, help="The penalty C, if it isn't to be searched."),
    click.option("--gamma", type=float, help="The kernel's 1/sigma^2, on inputs scaled from 0 to 1."),
    click.option("--epsilon", type=float, help="SVR's tube, on outputs scaled from 0 to 1."),
    click.option("--beta", type=float, help="An lssvm classifier's share of representatives."),
    click.option("--rho", type=float, help="An lssvm classifier's share of boundary samples."),
)


def with_fit_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
