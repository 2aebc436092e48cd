"""Type inference: numbers, missing-value codes and dates."""
