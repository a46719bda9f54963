"""Limits on a spec, far above real use, so that a runaway file is refused at once."""

FILE_CHARACTERS = 1_000_000
LINE_CHARACTERS = 20_000
NESTING = 32
"""Parentheses, chained ``unless``, and definitions that use definitions."""
TERMS_IN_SENTENCE = 1_000
TERMS_IN_SPEC = 100_000
"""Once kinds, turns and rounds are unfolded."""
RANKED = 32
"""The terms of one ``K of (…)``."""
ROUNDS = 10_000
TURNED_DEPTH = 128
"""From a turn down to its furthest word, through the names that it reads."""
DETECTORS = 20_000
LAYERS = 100
CHANNELS = 64
"""Of a picture."""
IMPORTS = 1_000
"""The ``import`` lines of one file."""
DIMENSIONS = 1_000_000
OFFSET = 1_000
"""In cells."""
LENGTH = 256
"""Of an edge or line, in pixels."""
MISTAKES = 100
"""Reported from one file."""
VOTES = 99
"""For or against, from one class on one sentence."""
START = 9_999
"""The points that a class starts with."""
FITTED_VOTES = 6_000
"""Classes times sentences, when votes are fitted."""
