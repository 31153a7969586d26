"""The Mesa ecology, the only simulator."""
