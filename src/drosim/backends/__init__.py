"""Plan in, spikes out. A back end sees arrays and whole steps, and nothing else."""
