"""Tests that are Python source, which calls the program: HumanEval, MBPP and their relatives."""
