"""What a run leaves behind: its records and its checkpoints."""
