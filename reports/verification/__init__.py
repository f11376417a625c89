"""What `symbvm verify` shows: its progress, its report and its JUnit file."""
