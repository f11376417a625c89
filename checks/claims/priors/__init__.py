"""The symmetrised priors and their samplers."""
