"""The classical theory that the thesis reviews."""
