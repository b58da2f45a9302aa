"""Results as files for other people and programs: HTML, pictures, CSV and NWB."""
