"""Tests that are pairs of input and expected output: LiveCodeBench."""
