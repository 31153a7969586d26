"""The NumPyro fit of the threshold, and what its posterior identifies."""
