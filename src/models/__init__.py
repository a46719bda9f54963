"""Estimators, scoring, model files, export and trained baselines."""
