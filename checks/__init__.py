"""Claims as data, their verdicts, and Monte Carlo studies."""
