"""The GPU back end. Only `cupy_device` needs a GPU; the rest runs on any `Device`."""
