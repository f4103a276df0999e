"""Compares the cost model's first choice with the best schedule that a search finds."""
