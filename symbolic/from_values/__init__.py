"""Densities that are known only through their values."""
