"""A Graph as names, English and canonical text."""
