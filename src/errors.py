"""Errors that a user can cause and mend. Commands print them and exit with 2."""


class SightwordError(ValueError):
    """A mistake in what the user supplied; the message names the cause."""


class DataError(SightwordError):
    """Images or labels that cannot be used."""


class ModelError(SightwordError):
    """A model file that cannot be read, or a model that cannot do what was asked."""
