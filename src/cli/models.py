"""Commands that make, use and change a saved model, and ``transform``."""

import gc
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import SightwordError
from ..files import (
    check_binary,
    check_not_spec,
    check_writable,
    output_suffix,
    replacing,
    write_text,
)
from . import console
from .data_options import DataOptions, ReadOptions, with_data
from .options import (
    ClassWeightOption,
    CountOption,
    DeviceOption,
    FalseAlarmsOption,
    GoodOnlyOption,
    HeadOption,
    MarksOption,
    ModelArgument,
    RecallOption,
    SkipOption,
    VotesOption,
    argument,
    check_apart,
    class_weight_of,
    option,
    output_option,
    recall_of,
    share_of,
)

commands = typer.Typer()

_NAMED = 10
"""So many unfamiliar pictures get their reason on stderr."""

Inputs = Annotated[
    list[str], argument("INPUT...", "Pictures, folders, or .npz, .npy, IDX or CSV files.")
]
ModelOutput = Annotated[Path, output_option("The model file to write.", "MODEL")]
Seed = Annotated[int, option("N", "The head's seed.", min=0, max=2**32 - 1)]


@contextmanager
def _importing() -> Iterator[None]:
    """Modules are never garbage, and looking through torch's, now and at exit, takes a fifth of the
    time of one prediction."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@commands.command()
@with_data
def fit(
    spec: Annotated[Path, argument("SPEC", "A spec file or bundled name.")],
    data: DataOptions,
    output: Annotated[
        Path,
        output_option("The model to write; or a .sight file, for a page with its votes fitted."),
    ],
    head: HeadOption = None,
    votes: VotesOption = None,
    seed: Seed = 0,
    class_weight: ClassWeightOption = None,
    recall: RecallOption = None,
    keep_ramps: Annotated[
        bool, option("--keep-ramps", "Keep each `from` and `to` that a page has, as written.")
    ] = False,
    ignore: Annotated[
        str, option("--ignore LIST", "Fit it to withstand these well: light, blur, noise, place.")
    ] = "",
    everything: Annotated[
        bool, option("--all", "Fit on the test images too, and report no accuracy.")
    ] = False,
    marks: MarksOption = None,
    count: CountOption = False,
    good_only: GoodOnlyOption = False,
    false_alarms: FalseAlarmsOption = None,
    device: DeviceOption = "cpu",
) -> None:
    """Fit a spec's head and save the model, or fit a page's votes and write them as text."""
    from ..graph.graph import Graph
    from ..models import fitting, pages
    from ..models.finding.fit import check_unused
    from ..models.fit import fit_model, model_of_page
    from ..models.model import watch_caveat
    from ..models.opener import open_one
    from ..models.page_fit import fit_page
    from ..models.page_text import fitted_text, is_for_finds, is_for_votes, unvoted_text
    from ..models.reading import as_read_by, stated
    from ..models.sturdy import ignored_in_fitting
    from .fitted import print_changes, print_model, print_test, print_validation, with_test_images

    if marks or count or good_only or false_alarms or is_for_finds(spec):
        from . import finding

        check_unused({"--head": head, "--class-weight": class_weight, "--all": everything})
        check_apart(output, None if output.suffix == ".sight" else spec, data.source, marks)
        return finding.fit(
            spec,
            partial(finding.marked, data, marks, good_only),
            output,
            pages.most_votes(votes or pages.USUAL_VOTES),
            keep_ramps,
            count,
            false_alarms=share_of(false_alarms),
            recall=recall_of(recall),
            ignore=ignored_in_fitting(ignore),
        )
    as_text = output_suffix(output, ".sight", ".model") == ".sight" and (
        head == "votes" if head else is_for_votes(spec)
    )
    weights, most = class_weight_of(class_weight), pages.most_votes(votes or pages.USUAL_VOTES)
    wanted, required = recall_of(recall), ignored_in_fitting(ignore)
    text, graph = unvoted_text(spec) if as_text else ("", open_one(spec, Graph).item)
    graph = graph if head is None else graph.with_head(head)
    if (votes or keep_ramps) and graph.head.kind != "votes":
        flag = "--votes" if votes else "--keep-ramps"
        raise SightwordError(f"{flag} goes with `head votes`, not head {graph.head.kind}")
    as_written = pages.has_votes(graph) and not votes
    if as_written and required:
        raise SightwordError("--ignore needs the votes to be fitted again; give --votes too")
    check_apart(output, None if as_text else spec, data.source, data.test, data.labels)
    fitting.check_device(device)
    (check_writable if as_text else check_binary)(output)
    dataset = as_read_by(graph, data.load(stated=stated(graph)))
    fitting.checked_graph(graph, None, dataset.preprocessing.shape[1:])
    dataset = with_test_images(dataset) if everything else dataset
    options: dict[str, Any] = {"class_weight": weights, "ignore": required, "device": device}
    for_votes: dict[str, Any] = {
        **options,
        "most": most,
        "wanted": wanted,
        "keep_ramps": keep_ramps,
    }
    with console.progress() as report:
        report(f"fitting on {len(dataset.train):,} images", 0, None)
        if as_text:
            text, page = fitted_text(text, graph, dataset, validate=True, **for_votes)
        elif graph.head.kind == "votes" and not as_written:
            page = fit_page(graph, dataset, **for_votes)
            model = model_of_page(page.graph, dataset, page.recall)
        else:
            model = fit_model(graph, dataset, seed=seed, recall=wanted, **options)
    how = "with its votes as written" if as_written else f"fitted on {len(dataset.train):,} images"
    if as_text:
        write_text(output, text)
        print_model(
            output, page.graph, len(dataset.classes), dataset.preprocessing, how, page.recall
        )
        print_changes(graph, page.graph)
        print_validation(page.validation)
        return
    model.save(output)
    print_model(output, model.graph, len(model.classes), model.preprocessing, how, model.recall)
    if caveat := watch_caveat(model):
        console.notice(f"note: {caveat}")
    if not everything:
        print_test(model, dataset, wanted, device)


@commands.command()
@with_data
def predict(
    model_file: ModelArgument,
    inputs: Inputs,
    reading: ReadOptions,
    output: Annotated[
        Path | None, output_option("Write here; .csv and .json set the format.")
    ] = None,
    as_csv: Annotated[bool, option("--csv", "Write CSV.")] = False,
    as_json: Annotated[bool, option("--json", "Write JSON.")] = False,
    probabilities: Annotated[
        bool, option("--probabilities", "Add every class's probability.")
    ] = False,
    finds: Annotated[
        Path | None, option("--finds FILE", "Write a row for each find: .csv or .json.")
    ] = None,
    masks: Annotated[
        Path | None, option("--masks FOLDER", "Write each picture's finds as a mask.")
    ] = None,
    overlays: Annotated[
        Path | None, option("--overlays FOLDER", "Draw each picture's finds on it.")
    ] = None,
    skip_unreadable: SkipOption = False,
    device: DeviceOption = "cpu",
) -> None:
    """Name the class of each image, with a confidence; or count what a page finds in it."""
    if as_csv and as_json:
        raise SightwordError("give --csv or --json, not both")
    suffix = ".csv" if as_csv else ".json" if as_json else output.suffix.lower() if output else ""
    if output:
        check_apart(output, model_file, *inputs)
        check_not_spec(output)

    with _importing():
        from ..data.batches import Batch, read_batches, settle_inputs
        from ..data.prepare.arrays import with_scale
        from ..models import fitting
        from ..models.familiar import UNFAMILIAR
        from ..models.model import is_page, load_model, out_of_range, scorer_of, watch_caveat
        from ..models.opener import open_model
        from .predictions import Prediction, csv_lines, json_lines, table_lines
        from .streams import watched

    look = partial(settle_inputs, inputs, skip_unreadable=skip_unreadable, **reading.keywords())
    model = open_model(model_file, look) if is_page(model_file) else load_model(model_file)
    finder = None
    if model.graph.finds:
        from .finding import Outputs, Predictor

        if finds:
            check_apart(finds, model_file, output, *inputs)
        finder = Predictor(model, inputs, Outputs(finds, masks, overlays))
    elif finds or masks or overlays:
        raise SightwordError("--finds, --masks and --overlays need a page with `head finds`")
    else:
        score = scorer_of(model, device)
    if caveat := watch_caveat(model):
        console.notice(f"note: {caveat}")
    batches = read_batches(
        inputs, model.preprocessing, skip_unreadable=skip_unreadable, **reading.keywords()
    )

    def named(batch: Batch) -> list[Prediction]:
        scores = score(batch.images)
        odds = fitting.probabilities(model.head, scores).tolist()
        reasons, winners = out_of_range(model, batch.images), scores.argmax(axis=1).tolist()
        rows = zip(batch.names, winners, batch.flags, odds, reasons, strict=True)
        return [
            Prediction(
                name,
                model.classes[best],
                each[best],
                flag or (UNFAMILIAR if reason else ""),
                each if probabilities else (),
                reason,
            )
            for name, best, flag, each, reason in rows
        ]

    def predictions(report: console.Report) -> Iterator[list[Prediction]]:
        done, strange = 0, 0
        for batch in watched(batches, with_scale(model.preprocessing, reading.scale)):
            found = [*finder.answers(batch, probabilities)] if finder else named(batch)
            yield found
            for row in (row for row in found if row.flag == UNFAMILIAR):
                if (strange := strange + 1) <= _NAMED:
                    console.notice(f"{row.source} is unfamiliar: {row.unfamiliar}")
            report("predicting", done := done + len(batch), None)
        if finder:
            finder.finish()
        if strange > _NAMED:
            console.notice(
                f"and {strange - _NAMED:,} more are unfamiliar; --json says why for each"
            )

    lines = {".csv": csv_lines, ".json": json_lines}.get(suffix) or partial(
        table_lines, least=finder.table_widths() if finder else ()
    )
    columns = model.classes if probabilities else (), model.classes[1:] if finder else ()
    if output is None:
        # A bar would be drawn over the rows, which show the progress themselves.
        sys.stdout.writelines(lines(predictions(lambda *_: None), *columns))
        return
    with (
        replacing(output) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as file,
        console.progress() as report,
    ):
        file.writelines(lines(predictions(report), *columns))
    console.notice(f"wrote {output}")


@commands.command()
@with_data
def transform(
    spec: Annotated[Path, argument("SPEC", "A spec file, a bundled name or a saved model.")],
    data: DataOptions,
    output: Annotated[Path, output_option("A .npz or .csv file.")],
    skip_unreadable: SkipOption = False,
    device: DeviceOption = "cpu",
) -> None:
    """Write the named features of every image. Labels are not needed."""
    from ..models import fitting
    from ..models.export.features import Rows, write_features
    from ..models.opener import graph_of, open_subject
    from ..runtime.extract import extract
    from .streams import data_batches, settled, watched

    check_apart(output, spec, data.source, data.test, data.labels)
    opened = open_subject(spec)
    graph = graph_of(opened)
    graph.check_names_pictures("a table of features")
    fitting.check_device(device)

    def rows(report: console.Report) -> Iterator[Rows]:
        preprocessing, done = settled(data, opened, skip=skip_unreadable), 0
        graph.check_size(*preprocessing.shape[1:])
        batches = data_batches(data, preprocessing, skip=skip_unreadable)
        for batch in watched(batches, preprocessing):
            labels, parts = batch.labels or [""] * len(batch), [batch.part or ""] * len(batch)
            for part in fitting.chunks(graph, batch.images):
                features = extract(graph, batch.images[part], device)
                yield Rows(features, batch.names[part], labels[part], parts[part])
            report("extracting", done := done + len(batch), None)

    with console.progress() as report:
        count = write_features(output, [column.name for column in graph.columns], rows(report))
    console.notice(f"wrote {output}: {count:,} × {graph.dimensions:,} features")


@commands.command()
@with_data
def learn(
    model_file: ModelArgument,
    name: Annotated[str, argument("CLASS", "The name of the new class.")],
    inputs: Inputs,
    reading: ReadOptions,
    output: ModelOutput,
    seed: Seed = 0,
    skip_unreadable: SkipOption = False,
) -> None:
    """Add a class to a prototype model, leaving the others untouched."""
    from ..data.batches import read_batches
    from ..data.prepare.arrays import Prepared, with_scale
    from ..data.prepare.pixels import join
    from ..models.model import load_model
    from .streams import watched

    check_apart(output, *inputs)
    check_binary(output)
    model = load_model(model_file)
    model.graph.check_names_pictures("learning a class")
    rule = with_scale(model.preprocessing, reading.scale)
    batches = read_batches(inputs, rule, skip_unreadable=skip_unreadable, **reading.keywords())
    images = join([batch.images for batch in watched(batches, rule)])
    with warnings.catch_warnings(action="ignore"):  # The flags have just been told.
        model = model.learn(name, images.view(Prepared), seed=seed)
    model.save(output)
    console.notice(
        f"wrote {output}: learnt {model.classes[-1]!r} from {len(images):,} images;"
        f" {len(model.classes)} classes"
    )


@commands.command()
def forget(
    model_file: ModelArgument,
    name: Annotated[str, argument("CLASS", "The class to remove.")],
    output: ModelOutput,
) -> None:
    """Remove a class from a prototype model, leaving the others untouched."""
    from ..models.model import load_model

    model = load_model(model_file).forget(name)
    model.save(output)
    console.notice(f"wrote {output}: forgot {name!r}; {len(model.classes)} classes")
