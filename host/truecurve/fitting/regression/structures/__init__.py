"""The kinds of small model that a board can run."""
