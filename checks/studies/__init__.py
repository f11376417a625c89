"""The one runner of simulation studies, with its plans, checkpoints and executors."""
