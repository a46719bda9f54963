"""``show`` and ``explain``: what a spec sees in an image, and why a model answers as it does."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import DataError, SightwordError
from .console import notice, plain, print_json
from .data_options import NO_DATA, DataOptions, with_data
from .options import HeadOption, Json, argument, check_apart, leave_stdout_to, option, output_option

if TYPE_CHECKING:
    from ..data.dataset import Dataset
    from ..graph.graph import Graph
    from ..models.model import Model

commands = typer.Typer()

Image = Annotated[
    str | None, argument("IMAGE", "A picture, or else a test image of --data is taken.")
]
Index = Annotated[
    int | None, option("N", "Which test image of --data, or which image of IMAGE, from 0.", min=0)
]


@commands.command()
@with_data
def show(
    spec: Annotated[Path, argument("SPEC", "A spec or a saved model.")],
    output: Annotated[Path, output_option("A .png, .svg or .pdf file.")],
    image: Image = None,
    index: Index = None,
    sentences: Annotated[
        list[str] | None,
        option(
            "--sentence SENTENCE",
            "Draw this sentence put together from its terms, or its patches. Repeatable.",
        ),
    ] = None,
    terms: Annotated[
        bool, option("--terms", "Draw every sentence put together from its terms.")
    ] = False,
    layer: Annotated[str | None, option("NAME", "Draw only this layer's maps or patches.")] = None,
    patches: Annotated[
        int | None,
        option("N", "Draw the N patches in the training images that excite each sentence most."),
    ] = None,
    data: DataOptions = NO_DATA,
) -> None:
    """Draw an image's maps, a sentence put together from its terms, or its strongest patches."""
    if (sentences or terms) and layer is not None:
        raise SightwordError(f"give {'--terms' if terms else '--sentence'} or --layer, not both")
    if terms and patches is not None:
        raise SightwordError("give --terms or --patches, not both")
    if patches is not None and (image or index is not None or not data.source):
        raise SightwordError("--patches looks through --data, and takes no IMAGE or --index")
    _check(output, spec, image, data, patches is None)

    from ..models.opener import open_subject
    from ..views.show.figures import show_maps, show_patches, show_sentence

    subject = open_subject(spec)
    dataset = _load(data, subject, whole=patches is None)
    if patches is not None:
        picture = show_patches(subject, dataset, sentences or None, layer=layer, count=patches)
    else:
        pixels = _pick(image, index, data, dataset, subject)
        if sentences or terms:
            picture = show_sentence(subject, pixels, sentences or None)
        else:
            picture = show_maps(subject, pixels, layer=layer)
    picture.save(output)
    notice(f"wrote {output}")


@commands.command()
@with_data
def explain(
    model: Annotated[Path, argument("MODEL", "A page, a saved model, or a spec to fit on --data.")],
    image: Image = None,
    index: Index = None,
    name: Annotated[
        str | None,
        option(
            "--class NAME",
            "What this class has and has not; or, with an image, where it is seen.",
        ),
    ] = None,
    every: Annotated[
        bool, option("--all-classes", "Describe every class: what it has and has not.")
    ] = False,
    hide_names: Annotated[
        bool, option("--hide-names", "With --all-classes, call them A, B, … to test a reader.")
    ] = False,
    exact: Annotated[
        bool, option("--exact", "Give each exact measurement, not everyday words.")
    ] = False,
    against: Annotated[
        str | None, option("CLASS", "Compare with this class, not the runner-up.")
    ] = None,
    top: Annotated[
        int | None, option("N", "How many reasons: 5, or all the votes of a class.", min=1, max=24)
    ] = None,
    head: HeadOption = None,
    output: Annotated[
        Path | None, output_option("Mark the regions in a .png, .svg or .pdf file.")
    ] = None,
    heat: Annotated[
        Path | None,
        option(
            "FILE",
            "Write the heat map, at the picture's own size: .png or .jpg.",
            callback=leave_stdout_to,
        ),
    ] = None,
    as_json: Json = False,
    data: DataOptions = NO_DATA,
) -> None:
    """Say why an image got its class and not the runner-up, or what a class is known by."""
    if every and (image or index is not None or name is not None or output):
        raise SightwordError("--all-classes takes no IMAGE, --index, --class or --output")
    if hide_names and (exact or as_json or not every):
        raise SightwordError("--hide-names goes with --all-classes, and not with --exact or --json")
    of_image = not every and (name is None or bool(image) or index is not None)
    if not of_image and (against or heat):
        raise SightwordError("--against and --heat need an IMAGE, or --index")
    _check(output, model, image, data, of_image)

    from ..models.fit import fit_model
    from ..models.model import Model
    from ..models.opener import graph_of, open_model, open_subject
    from ..models.pages import has_votes
    from ..views.explain.classes import explain_class, explain_classes
    from ..views.explain.explanation import explain
    from ..views.explain.heat import heat_format

    if heat is not None:
        heat_format(heat)
        check_apart(heat, model, image)
    subject = open_subject(model)
    if graph_of(subject).finds:
        from ..models.finding.fit import check_unused
        from . import finding

        unused = {"--class": name, "--all-classes": every, "--against": against, "--heat": heat}
        check_unused(unused | {"--data": data.source, "--head": head})
        return finding.explain(open_model(subject), image or "", top or 5, exact, output, as_json)
    if isinstance(subject, Model) and head is not None:
        raise SightwordError(f"{model} is fitted already; leave out --head")
    if not (isinstance(subject, Model) or data.source or has_votes(subject)):
        raise SightwordError(f"{model} is a spec; give a saved model, or --data to fit it on")
    dataset = _load(data, subject, whole=True)
    pixels = _pick(image, index, data, dataset, subject) if of_image else None
    if not isinstance(subject, Model) and dataset is not None:
        subject = fit_model(subject, dataset, head=head)
    if every:
        found = explain_classes(subject, data=dataset, top=top)
        if as_json:
            print_json(found.to_dict())
        else:
            print("\n".join(map(plain, found.lines(exact=exact, hide_names=hide_names))))
        for own, alias in found.aliases.items() if hide_names else ():
            notice(f"{alias} is {own}")
        return
    why: Any
    if of_image:
        why = explain(subject, pixels, about=name, against=against, data=dataset, top=top or 5)
    else:
        why = explain_class(subject, name, data=dataset, top=top)
    if output is not None:
        why.figure(exact=exact).save(output)
        notice(f"wrote {output}")
    if heat is not None:
        why.save_heat(heat)
        notice(f"wrote {heat}")
    if as_json:
        print_json(why.to_dict())
    else:
        print("\n".join(map(plain, why.lines(exact=exact))))
    if dataset is None and not of_image:
        notice("note: with --data and -o FILE.png, it is drawn on pictures of the class")
    elif dataset is None and why.prototype is not None:
        notice("note: with --data, the training images nearest to the prototype are shown too")


def _check(
    output: Path | None, subject: Path, image: str | None, data: DataOptions, needs_image: bool
) -> None:
    if needs_image and not image and not data.source:
        raise SightwordError("give an IMAGE, or --data to take a test image from")
    if output is not None:
        from ..views.figures import figure_format

        figure_format(output)
        check_apart(output, subject, image)


def _load(data: DataOptions, subject: "Graph | Model", *, whole: bool) -> "Dataset | None":
    """With ``whole``, --train is passed over for a model, which knows its training images."""
    from ..models.model import Model
    from ..models.reading import as_read_by, stated

    if not data.source:
        return None
    if not isinstance(subject, Model):
        return as_read_by(subject, data.load(stated=stated(subject)))
    return (replace(data, train=None) if whole else data).load(like=subject)


def _pick(
    image: str | None,
    index: int | None,
    data: DataOptions,
    dataset: "Dataset | None",
    subject: "Graph | Model",
) -> Any:
    """The one image that was asked for, read as the model's or the data's images are."""
    from ..data.batches import read_batches, settle_inputs
    from ..data.dataset import Split
    from ..data.prepare.arrays import describe_flags
    from ..models.model import Model, fitted_on
    from ..models.opener import rule_of
    from ..wording import counted

    wanted = index or 0
    if not image:
        assert dataset is not None
        test = dataset.test
        if isinstance(subject, Model) and dataset.train is test:
            # A source without parts: its test images are those that the model has not seen.
            new = ~fitted_on(subject, test.images)
            test = test.take(new) if new.any() else test
        if wanted >= len(test):
            raise DataError(
                f"there is no test image {wanted:,}: {dataset.name} has {len(test):,}, from 0"
            )
        name = test.paths[wanted] if test.paths else f"test image {wanted} of {dataset.name}"
        notice(f"{name}, labelled {dataset.classes[test.targets[wanted]]}")
        return test.take([wanted])
    if isinstance(subject, Model) and (data.size or data.resize):
        raise DataError("a model remembers its image size; leave out --size and --resize")
    options = data.keywords()
    if dataset and not isinstance(subject, Model):
        rule = dataset.preprocessing
    else:
        rule = rule_of(subject, partial(settle_inputs, image, **options))
    layout = {key: options[key] for key in ("label_column", "shape", "scale") if key in options}
    passed = 0
    for batch in (batches := read_batches(image, rule, **layout)):
        if (row := wanted - passed) < len(batch):
            if index is None and (len(batch) > 1 or next(batches, None)):
                raise DataError(f"{image} holds several images; choose one with --index")
            if index is not None:
                notice(batch.names[row])
            if batch.flags[row] != "blank":
                for sentence in describe_flags(batch.flags[row : row + 1], rule):
                    notice(f"warning: {sentence}")
            return Split(batch.images[row : row + 1], paths=(batch.names[row],))
        passed += len(batch)
    raise DataError(f"there is no image {wanted:,}: {image} has {counted(passed, 'image')}, from 0")
