"""Comparing specs and models on the same images."""
