"""Run a program for the service, and say what it printed. There are no tests, and no verdict."""
