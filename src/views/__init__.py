"""Drawings, maps, probes, explanations and the report."""
