"""From the kernels' Python to machine code. Numba is imported only if the cache lacks a step."""
