"""Measurements of real text."""
