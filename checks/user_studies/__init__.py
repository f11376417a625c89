"""Studies that a user describes by names, a table or a fit, for the runner to carry out."""
