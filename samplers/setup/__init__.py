"""Initial fits, starting points and the working memory of a chain."""
