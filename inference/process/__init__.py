"""The state side, X' = F(X): how types' counts are expected to move."""
