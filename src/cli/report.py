"""``sightword report``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import SightwordError
from .console import notice, progress
from .data_options import NO_DATA, DataOptions, with_data
from .options import (
    GoodOnlyOption,
    HeadOption,
    MarksOption,
    SplitOption,
    argument,
    check_apart,
    option,
    output_option,
)
from .probe import Mean, Std, Weights, normaliser

commands = typer.Typer()


@commands.command()
@with_data
def report(
    target: Annotated[
        str,
        argument(
            "TARGET",
            "A spec, a search folder, a model or baseline file, or a torch module as"
            " FILE.py:NAME or MODULE:NAME.",
        ),
    ],
    output: Annotated[Path, output_option("The .html file to write.")],
    data: DataOptions = NO_DATA,
    compare: Annotated[
        list[Path] | None,
        option(
            "SPEC",
            "Add a spec, a folder of specs, a model or a baseline to the ladder. Repeatable.",
        ),
    ] = None,
    head: HeadOption = None,
    split: SplitOption = None,
    seeds: Annotated[
        int | None,
        option("K", "Fits of each spec on the ladder: 5 under prototypes, or else 1.", min=1),
    ] = None,
    metric: Annotated[
        str | None, option("NAME", "accuracy (or a search's own metric), balanced-accuracy or f1.")
    ] = None,
    redundancy: Annotated[
        bool, option("", "Measure each sentence's redundancy, which takes a fit for each.")
    ] = True,
    layer: Annotated[
        str | None,
        option("NAME", "The layer to probe; by default a spec's all, a network's first."),
    ] = None,
    marks: MarksOption = None,
    good_only: GoodOnlyOption = False,
    weights: Weights = None,
    mean: Mean = None,
    std: Std = None,
) -> None:
    """Write one HTML file that shows a spec, a search or a probed network, and works offline."""
    from ..data.prepare.axes import parse_shape
    from ..graph.graph import Graph
    from ..models.model import Model
    from ..models.opener import graph_of, model_of
    from ..models.reading import stated
    from ..views.probe.targets import open_target
    from ..views.report.page import check_path, write_report
    from .finding import marked

    check_path(output)
    check_apart(output, target, data.source, weights, *compare or ())
    subject, _, search = open_target(target, weights)
    if head is not None:
        if search or not isinstance(subject, Graph):
            raise SightwordError(f"--head goes with a spec, which {target} is not")
        subject = subject.with_head(head)
    rules = stated(subject if isinstance(subject, Graph) else None)
    dataset: Any = None
    if data.source and isinstance(subject, Graph | Model) and graph_of(subject).finds:
        dataset = marked(data, marks, good_only)
    elif marks or good_only:
        raise SightwordError("--marks and --good-only need --data, and a page with `head finds`")
    elif data.source:
        dataset = data.load(like=model_of(subject), stated=rules)
    size: Any = None if data.source else parse_shape(data.size, "size")
    with progress() as advance:
        write_report(
            search or subject,
            output,
            data=dataset,
            compare=compare or (),
            split=split and split.value,
            seeds=seeds,
            metric=metric,
            redundancy=redundancy,
            layer=layer,
            size=size,
            preprocess=normaliser(mean, std),
            title=Path(target).resolve().name,
            progress=advance,
        )
    notice(f"wrote {output}")
