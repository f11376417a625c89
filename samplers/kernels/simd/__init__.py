"""The vector arithmetic under the steps."""
