"""Many runs, one answer: screens, sweeps, calibration and comparisons."""
