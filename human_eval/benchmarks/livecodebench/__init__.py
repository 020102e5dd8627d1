"""LiveCodeBench: its rows, releases, prompts, public tests and the leaderboard's file."""
