"""Results as researchers lay them out, read as condition, series, time and measure."""
