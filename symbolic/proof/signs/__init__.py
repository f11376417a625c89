"""The search for a proof that a formula is nonnegative on a region."""
