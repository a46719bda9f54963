"""The one colour code. Blue and orange stay apart in every common kind of colour blindness."""

FOR = "#0061a8"
"""For a class, better, right, or above zero."""
AGAINST = "#b84a00"
"""Against a class, worse, wrong, or below zero."""
