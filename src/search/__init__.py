"""Vocabularies of candidate sentences, and the search that chooses among them."""
