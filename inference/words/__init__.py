"""The fit of the words themselves: each word's next count, given its last."""
