"""Validates a fit request against a survey, and builds the PreparedModel with its model matrices."""
