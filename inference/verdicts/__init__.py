"""What the posterior identifies and decides."""
