"""The page, the figures and the terminal lines of a fit."""
