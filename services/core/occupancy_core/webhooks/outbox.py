"""Sender side of the webhook outbox. Delivery is at least once: it stays due if its sender crashes."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from occupancy_core.database.connection import Database
from occupancy_core.database.tables import deliveries, webhooks
from occupancy_core.webhooks.repository import DeliveryAttempt, DeliveryStatus

MAX_DELIVERY_ATTEMPTS = 10
MAX_RETRY_DELAY_SECONDS = 12 * 3600
DELIVERY_RETENTION_SECONDS = 30 * 86_400
HTTP_STATUS_GONE = 410


@dataclass(frozen=True)
class ClaimedDelivery:
    """A due delivery whose webhook is reserved for one sender."""

    database: Database
    webhook_id: str
    url: str
    secret: str
    id: str
    payload: dict[str, Any]

    def record_attempt(self, attempt: DeliveryAttempt, initial_delay_seconds: float) -> DeliveryStatus | None:
        """Store `attempt`, release the webhook, and return the new status, or None if it was deleted.

        The retry delay starts at `initial_delay_seconds` and grows by a factor of 4 with each attempt.
        """
        delivery_filter = deliveries.c.id == self.id
        with self.database.begin_transaction() as connection:
            # Lock the webhook before the delivery. Deletion uses the same order, which prevents deadlock.
            connection.execute(
                webhooks.update().where(webhooks.c.id == self.webhook_id).values(busy_until=None)
            )
            if (row := connection.execute(deliveries.select().where(delivery_filter)).first()) is None:
                return None
            attempts = [*row.attempts, attempt.model_dump(mode="json")][-2 * MAX_DELIVERY_ATTEMPTS :]
            status, due_at = DeliveryStatus.PENDING, None
            if attempt.error is None or row.status == DeliveryStatus.DELIVERED:
                status = DeliveryStatus.DELIVERED
            elif len(attempts) >= MAX_DELIVERY_ATTEMPTS or attempt.status_code == HTTP_STATUS_GONE:
                status = DeliveryStatus.FAILED
            else:
                due_at = self.database.current_time + min(
                    initial_delay_seconds * 4 ** len(row.attempts), MAX_RETRY_DELAY_SECONDS
                )
            connection.execute(
                deliveries.update()
                .where(delivery_filter)
                .values(status=status, due_at=due_at, attempts=attempts)
            )
        return status


def claim_delivery(database: Database, lease_seconds: float) -> ClaimedDelivery | None:
    """Claim the earliest due delivery among the webhooks that have no delivery in flight."""
    is_webhook_idle = sa.or_(webhooks.c.busy_until.is_(None), webhooks.c.busy_until < database.current_time)
    due_query = sa.select(
        deliveries.c.webhook_id, webhooks.c.url, webhooks.c.secret, deliveries.c.id, deliveries.c.payload
    )
    due_query = (
        due_query.join(webhooks)
        .where(deliveries.c.due_at <= database.current_time)
        .order_by(deliveries.c.due_at)
        .limit(1)
    )
    with database.open_connection() as connection:
        if (webhook_id := connection.scalar(due_query.where(is_webhook_idle))) is None:
            return None
    lock_statement = (
        webhooks.update()
        .where(webhooks.c.id == webhook_id, is_webhook_idle)
        .values(busy_until=database.current_time + lease_seconds)
    )
    with database.begin_transaction() as connection:
        # Read again under the lock, because another sender may have completed the delivery.
        if connection.execute(lock_statement).rowcount and (
            row := connection.execute(due_query.where(webhooks.c.id == webhook_id)).first()
        ):
            return ClaimedDelivery(database, *row)
        connection.rollback()
    return None


def delete_expired_deliveries(database: Database) -> None:
    statement = deliveries.delete().where(
        deliveries.c.due_at.is_(None),
        deliveries.c.created_at < database.current_time - DELIVERY_RETENTION_SECONDS,
    )
    with database.begin_transaction() as connection:
        connection.execute(statement)
