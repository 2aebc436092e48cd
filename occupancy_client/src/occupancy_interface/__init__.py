"""Base classes, warnings and formatting shared by the HTTP client and the local library."""
