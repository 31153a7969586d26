"""Random streams, draws and sums: the simulator's inner loops."""
