"""The Numba steps of the production sampler."""
