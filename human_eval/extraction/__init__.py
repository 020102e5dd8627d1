"""From a model's reply to code."""
