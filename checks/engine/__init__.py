"""Claims and findings as data, and the judge that turns findings into a verdict."""
