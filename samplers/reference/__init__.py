"""The thesis's algorithms, as printed and as corrected, written to be read."""
