"""From a user's files to numbered words."""
