"""What a run keeps on disk: its results file and its run folder."""
