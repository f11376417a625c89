"""The error laws, priors and designs on which claims are tried."""
