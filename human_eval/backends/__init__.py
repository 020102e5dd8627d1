"""How a job gets to a worker. tests/backends/test_conformance.py says what a backend must do."""
