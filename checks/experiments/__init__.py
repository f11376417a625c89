"""The kinds of experiment that claims share. Each returns findings."""
