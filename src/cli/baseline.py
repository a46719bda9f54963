"""``baseline``: training the networks that specs are compared with."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import SightwordError
from ..files import check_binary
from .console import notice, print_json, print_table, progress
from .data_options import DataOptions, with_data
from .options import DeviceOption, Json, Seeds, argument, check_apart, option, output_option

commands = typer.Typer()


@commands.command()
@with_data
def baseline(
    data: DataOptions,
    kind: Annotated[str, argument("[KIND]", "cnn, converged, second-layer or small.")] = "cnn",
    output: Annotated[Path | None, output_option("Save the first seed's network.")] = None,
    seeds: Seeds = 1,
    epochs: Annotated[
        int | None, option("N", "Train for this long instead of the kind's own rule.", min=1)
    ] = None,
    heads: Annotated[
        list[str] | None,
        option(
            "--head HEAD", "Also score the backbone under this head. Repeatable; -o saves the last."
        ),
    ] = None,
    device: DeviceOption = "cpu",
    as_json: Json = False,
) -> None:
    """Train a network by gradient descent, score it on the test images, and save it."""
    import numpy as np

    from ..graph.heads import head_named
    from ..models.baselines.baseline import check_kind, train_baseline
    from ..models.scoring.result import Truth

    # Whatever can be refused is refused before minutes of training.
    check_kind(kind)
    heads = list(dict.fromkeys(heads or ()))
    for head in heads:
        if head_named(head).kind == "votes":
            raise SightwordError("votes are fitted to the named sentences of a page")
    if output is not None:
        check_apart(output, data.source, data.test, data.labels)
        check_binary(output)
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
    truth = Truth.of(dataset, "accuracy")
    scores = [truth.judge(name, None, np.stack(found)) for name, found in predictions.items()]
    if as_json:
        own = [{"accuracy": s.value, "interval": s.interval, "seeds": s.seeds} for s in scores]
        named = zip(predictions, own, strict=True)
        print_json([{"baseline": kind, "head": h, **s, "epochs": lengths} for h, s in named])
        return
    rows = [
        (
            *(kind, score.spec, f"{score.value:.1%}", "{:.1%}–{:.1%}".format(*score.interval)),
            " ".join(f"{100 * accuracy:.1f}" for accuracy in score.seeds),
            " ".join(map(str, lengths)),
        )
        for score in scores
    ]
    headers = "baseline", "head", "accuracy", "95% interval", "by seed", "epochs"
    print_table(headers, rows, right=[2])
