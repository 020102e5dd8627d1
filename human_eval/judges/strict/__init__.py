"""The strict judge of Python tests: the program and the tests run in separate processes."""
