"""The lemmas and conditions from which the theorems are proved."""
