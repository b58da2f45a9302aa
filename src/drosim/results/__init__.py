"""What came out: arrays, digests, rates and the result folder."""
