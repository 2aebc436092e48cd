"""Evaluation of formula expressions into model matrices."""
