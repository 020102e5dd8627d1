"""EvalPlus's rules: call the entry point on each input, and compare with the reference's output."""
