"""Names and times become indices, steps and float32."""
