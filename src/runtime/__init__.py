"""Runs a Graph on images. Knows Graph, never text."""
