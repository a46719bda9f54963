"""``baseline``: training the networks that specs are compared with."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import SightwordError
from .console import notice, print_json, print_table, progress
from .data_options import DataOptions, with_data
from .fit_options import DeviceOption, check_apart

commands = typer.Typer()


@commands.command()
@with_data
def baseline(
    data: DataOptions,
    kind: Annotated[
        str, typer.Argument(metavar="[KIND]", help="cnn, converged, second-layer or small.")
    ] = "cnn",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Save the first seed's network."),
    ] = None,
    seeds: Annotated[
        int, typer.Option(metavar="K", min=1, help="Train with seeds 0…K−1 and report the mean.")
    ] = 1,
    epochs: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Train for this long instead of the kind's own rule."
        ),
    ] = None,
    heads: Annotated[
        list[str] | None,
        typer.Option(
            "--head",
            metavar="HEAD",
            help="Also score the backbone under this head. Repeatable; -o saves the last.",
        ),
    ] = None,
    device: DeviceOption = "cpu",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Train a network by gradient descent, score it on the test images, and save it."""
    import numpy as np

    from ..models.baselines.baseline import check_kind, head_config, train_baseline
    from ..models.scoring.metrics import interval, measure

    # Whatever can be refused is refused before minutes of training.
    check_kind(kind)
    heads = list(dict.fromkeys(heads or ()))
    for head in heads:
        head_config(head)
    if output is not None:
        check_apart(output, data.source, data.test, data.labels)
        if output.is_dir() or not output.parent.is_dir():
            cause = "it is a folder" if output.is_dir() else f"there is no folder {output.parent}"
            raise SightwordError(f"cannot write {output}: {cause}")
    dataset = data.load()
    predictions: dict[str, list[Any]] = {name: [] for name in ("trained", *heads)}
    lengths = []
    with progress() as report:
        for seed in range(seeds):

            def epoch(done: int, accuracy: float | None, seed: int = seed) -> None:
                held = "" if accuracy is None else f" ({accuracy:.1%} on held-out images)"
                report(f"epochs of seed {seed}{held}", done, None)

            trained = train_baseline(
                dataset, kind, epochs=epochs, seed=seed, device=device, progress=epoch
            )
            lengths.append(trained.epochs)
            for name, found in predictions.items():
                if name != "trained":
                    trained = trained.with_head(name, dataset.train, seed=seed)
                found.append(trained.predict(dataset.test))
            if seed == 0 and output is not None:
                trained.save(output)
                notice(f"wrote {output}")
    labels, classes = dataset.test.targets, len(dataset.classes)
    results: list[dict[str, Any]] = [
        {
            "baseline": kind,
            "head": name,
            "accuracy": measure("accuracy", labels, np.stack(found), classes),
            "interval": interval(
                "accuracy", labels, np.stack(found), classes, groups=dataset.test.groups
            ),
            "seeds": [measure("accuracy", labels, each, classes) for each in found],
            "epochs": lengths,
        }
        for name, found in predictions.items()
    ]
    if as_json:
        print_json(results)
        return
    rows = [
        (
            kind,
            result["head"],
            f"{result['accuracy']:.1%}",
            "{:.1%}–{:.1%}".format(*result["interval"]),
            " ".join(f"{100 * accuracy:.1f}" for accuracy in result["seeds"]),
            " ".join(map(str, lengths)),
        )
        for result in results
    ]
    print_table(
        ("baseline", "head", "accuracy", "95% interval", "by seed", "epochs"), rows, right=[2]
    )
