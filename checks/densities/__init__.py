"""Hold a density of the user's to the theory."""
