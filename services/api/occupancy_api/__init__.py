"""The FastAPI application: HTTP routes, middleware and web pages."""
