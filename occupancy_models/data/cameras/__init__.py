"""Conversion of camera-trap deployments and timestamped records to visits."""
