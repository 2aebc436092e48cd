"""The HTML report of a fit. Only `request` can be imported without loading Matplotlib."""
