"""`forecast`: the agents of a fit, run on under changed settings."""
