"""Submitting jobs: their order, back-pressure, duplicates and the journal."""
