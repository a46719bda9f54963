"""A model as one C file, generated from its Program."""
