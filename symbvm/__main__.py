"""`python -m symbvm`."""

from symbvm.cli import main

main()
