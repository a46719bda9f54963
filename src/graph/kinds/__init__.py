"""Sentences with parameters: how a Graph holds them, and how a use unfolds into nodes."""
