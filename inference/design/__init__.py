"""What measurements not yet made would identify."""
