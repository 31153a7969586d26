"""`design`, and the preregistration that it writes."""
