"""What can be measured in a trial. Each file has a measure, which `registry.py` lists."""
