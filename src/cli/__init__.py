"""Thin commands over the Python interface."""
