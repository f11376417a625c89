"""The claims of the two texts, a module for each topic."""
