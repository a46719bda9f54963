"""Statements to a Graph."""
