"""Choosing among rival models, by their modes."""
