"""Other tools' calling conventions."""
