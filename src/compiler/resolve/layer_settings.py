"""The settings that hold for whole layers."""

from collections.abc import Iterator, Sequence

from ...graph.diagnostics import Mistake
from ...graph.heads import EVERY_HEAD, settings_of
from ...graph.images import ImageRules
from ...graph.kinds import expression as e
from ...graph.kinds.effects import Effects, no_effect
from ...graph.kinds.library import Library
from ...graph.kinds.values import Chosen, read_setting, unknown_setting
from ...graph.settings import INHERITED, POOLING, RAMP, STYLE, TYPES, Values
from .notes import Notes

_OPTION = "option "
"""Marks a kind's option among the settings, one of which may have its name."""


def read_layer_settings(
    given: list[e.Setting], library: Library, head: str, notes: Notes
) -> Chosen:
    chosen = Chosen()
    for setting in given:
        with notes.noting():
            key = setting.key.text
            if key not in TYPES and key not in library.options:
                raise _misplaced(setting.key, library, head)
            chosen.put(setting.key, read_setting(setting, library.settings.get(key, float), {}))
    for key in [key for key in chosen if key not in library.settings]:
        chosen[_OPTION + key] = chosen.pop(key)
        chosen.places[_OPTION + key] = chosen.places[key]
    return chosen


def _misplaced(key: e.Name, library: Library, head: str) -> Mistake:
    if key.text in RAMP or key.text in ImageRules.model_fields:
        home = "at the end of a sentence" if key.text in RAMP else "on a line of its own"
        return Mistake(key.span, f"`{key.text}` is not a setting of a layer", f"put it {home}")
    if key.text in settings_of(EVERY_HEAD[head]):
        reason = f"`{key.text}` is a setting of the head"
        return Mistake(key.span, reason, "put it on the `head` line")
    return unknown_setting(key, [*TYPES, *library.options])


def options_in(holding: Values) -> dict[str, float]:
    return {key.removeprefix(_OPTION): holding[key] for key in holding if key.startswith(_OPTION)}


def keys_used(effects: Effects) -> set[str]:
    return {*effects.settings, *(_OPTION + name for name in effects.options)}


def idle_settings(
    everywhere: Chosen, given: Sequence[Chosen], used: Sequence[set[str]]
) -> Iterator[Mistake]:
    """Those that differ from the default, though no sentence depends on them.

    ``given`` and ``used`` have an item for each layer."""
    for index, chosen in enumerate([everywhere, *given], -1):
        for key in chosen.keys() - {*POOLING, "cell", "normalise"}:
            reached = used[max(index, 0) :] if index < 0 or key in INHERITED else [used[index]]
            if chosen[key] != STYLE.get(key) and not any(key in own for own in reached):
                hint = "no kind that is used here has it" if key.startswith(_OPTION) else ""
                where = "in this spec" if index < 0 else "in this layer"
                yield no_effect(chosen.places[key], where, hint)
