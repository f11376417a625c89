"""`python -m symbvm`."""

from symbvm.cli.app import main

main()
