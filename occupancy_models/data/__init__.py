"""Reading and validation of uploaded tables into a Survey."""
