"""Projects, API keys and sessions."""
