"""The pages and the figures of a design."""
