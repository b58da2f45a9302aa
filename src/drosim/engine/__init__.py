"""Drives a back end through trials, and checks one against another."""
