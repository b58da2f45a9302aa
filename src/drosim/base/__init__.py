"""What every other part needs: errors, limits, units, files and tables."""
