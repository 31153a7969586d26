"""From any file to rows, and from its cells and its path to numbers, dates and labels."""
