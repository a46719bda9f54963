"""Candidate sentences, and changes to them."""
