"""One module for each release that drosim can import."""
