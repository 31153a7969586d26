"""The observation side, Y = M(X): from that course to measured cells and their noise."""
