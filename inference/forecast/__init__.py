"""A fit carried forward."""
