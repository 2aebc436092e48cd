"""Post-fit analyses. Each is one module, and supports every family and both inference methods."""
