"""Diagnostic checks that produce findings and the verdict."""
