"""The guards, which keep a fit right on data that break the model."""
