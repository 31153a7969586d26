"""The figures and the terminal lines of a forecast."""
