"""Trained networks to compare specs with."""
