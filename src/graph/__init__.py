"""What a model is, as validated values. No parser and no torch."""
