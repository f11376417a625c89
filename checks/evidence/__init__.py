"""The comparisons that claims share. Each returns findings."""
