"""Finds faster engine settings, and keeps them only if a test confirms the gain."""
