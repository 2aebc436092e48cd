"""ASGI middleware: authentication, body size limit and request logging."""
