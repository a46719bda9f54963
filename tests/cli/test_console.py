import sys

import pytest

from sightword.cli import console


def test_a_table_is_aligned_and_never_cut(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "10")
    console.print_table(["class", "n"], [["猫", 1], ["a long [bold]name", 200]], right=[1])
    assert capsys.readouterr().out.splitlines() == [
        "class                n",
        "猫                   1",
        "a long [bold]name  200",
    ]


@pytest.mark.parametrize(
    ("text", "shown"),
    [("a\nb", "a\\nb"), ("\x1b[31m", "\\x1b[31m"), ("caf\udce9", "caf\\udce9"), ("é :)", "é :)")],
)
def test_control_characters_are_spelled_out(text, shown):
    assert console.plain(text) == shown


def test_a_log_gets_a_line_every_ten_seconds_with_the_time_left(capsys, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(console.time, "monotonic", lambda: now[0])
    with console.progress() as report:
        for done in range(5):
            now[0] = 6.0 * done
            report("fitting", done, 10)
    out, err = capsys.readouterr()
    assert out == ""
    assert err == "fitting: 20% done, about 0:00:48 left\nfitting: 40% done, about 0:00:36 left\n"


def test_a_terminal_gets_a_bar_whose_text_is_not_markup(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with console.progress() as report:
        report("[/odd] name", 1, 4)
    out, err = capsys.readouterr()
    assert out == ""
    assert "[/odd] name" in err
    assert "25%" in err
