"""The package's version, which the build reads from here, and the model's."""

VERSION = "0.2.0"
MODEL_VERSION = 2
