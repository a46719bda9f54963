import inspect

import pytest
import typer
from typer.testing import CliRunner

from sightword import SightwordError, load_data
from sightword.cli.data_options import NO_DATA, DataOptions, ReadOptions, with_data


def run(annotation, *args, **default):
    seen, app = [], typer.Typer()

    def command(name: str, data, loud: bool = False):
        seen.append((name, data, loud))

    command.__annotations__["data"] = annotation
    command.__defaults__ = (*default.values(), False)
    app.command()(with_data(command))
    result = CliRunner().invoke(app, args, catch_exceptions=False)
    return seen[0] if seen else result.output


def test_options_arrive_as_one_value_and_notes_go_to_stderr(capsys):
    name, data, loud = run(DataOptions, "x", "--data", "digits", "--size", "9", "--train", "50")
    assert (name, data, loud) == ("x", DataOptions(source="digits", size="9", train=50), False)
    assert data.load().train.images.shape == (50, 1, 9, 9)
    assert capsys.readouterr().err.startswith("note: digits has no test part")


def test_data_may_be_required_optional_or_absent():
    assert "Missing option" in run(DataOptions, "x")
    assert run(DataOptions | None, "x", "--loud", data=None) == ("x", None, True)
    with pytest.raises(SightwordError, match="--train needs --data"):
        run(DataOptions | None, "x", "--train", "5", data=None)
    assert run(ReadOptions, "x", "--scale", "16")[1].keywords() == {"scale": 16}


def test_options_of_an_image_may_come_without_data():
    assert run(DataOptions, "x", data=NO_DATA)[1] == NO_DATA
    assert run(DataOptions, "x", "--size", "9", data=NO_DATA)[1] == DataOptions(source="", size="9")
    with pytest.raises(SightwordError, match="--groups needs --data"):
        run(DataOptions, "x", "--groups", "patient", data=NO_DATA)


def test_the_commands_have_every_option_of_the_function():
    options = set(inspect.signature(DataOptions).parameters)
    assert options == set(inspect.signature(load_data).parameters) - {"like", "stated"}
