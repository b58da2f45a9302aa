"""Predictions that carry a fit's uncertainty, and the experiments that would teach most."""
