"""Job payloads, submission, storage, leases and routing."""
