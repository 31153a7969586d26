"""The page and the figures of `reproduce`."""
