"""Webhook storage, the delivery outbox and the address policy."""
