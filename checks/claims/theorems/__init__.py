"""The main theorems, and the three results that explain them."""
