"""`validate`, its worlds and its scores."""
