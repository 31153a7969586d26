"""`sweep`, its store and its sensitivity indices."""
