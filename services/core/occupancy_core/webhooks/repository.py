"""Webhook storage, and insertion of events into the outbox. The sender side is in `outbox`."""

import base64
import secrets
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Literal, get_args

import sqlalchemy as sa
from pydantic import BaseModel, Field

from occupancy_core.auth.projects import ProjectScope
from occupancy_core.database.queries import (
    IdempotencyRecord,
    build_resource_columns,
    create_idempotently,
    fetch_page,
    fetch_required_row,
    get_resource_row,
)
from occupancy_core.database.tables import deliveries, webhooks

MAX_WEBHOOK_COUNT = 20

WebhookEvent = Literal[
    "job.succeeded",
    "job.failed",
    "job.cancelled",
    "run.published",
    "run.skipped",
    "run.unusable",
    "run.failed",
]
WEBHOOK_EVENTS: list[WebhookEvent] = list(get_args(WebhookEvent))


class DeliveryStatus(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


class Webhook(BaseModel):
    id: str
    created_at: datetime
    url: str
    events: list[WebhookEvent]


class WebhookWithSecret(Webhook):
    secret: str = Field(
        description="Signing secret for a Standard Webhooks library. Returned only on creation."
    )


class DeliveryAttempt(BaseModel):
    at: datetime
    status_code: int | None
    error: str | None


class Delivery(BaseModel):
    id: str = Field(description="Sent as the `webhook-id` header in every attempt.")
    created_at: datetime
    payload: dict[str, Any]
    status: DeliveryStatus
    due_at: datetime | None = Field(description="The time of the next attempt.")
    attempts: list[DeliveryAttempt]


def create_webhook_record(
    project: ProjectScope,
    url: str,
    events: list[WebhookEvent],
    idempotency: IdempotencyRecord | None,
) -> WebhookWithSecret:
    def store_webhook(resource_columns: dict[str, Any]) -> None:
        secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
        with project.database.begin_transaction() as connection:
            project.check_row_quota(connection, webhooks, MAX_WEBHOOK_COUNT)
            connection.execute(
                webhooks.insert().values(**resource_columns, url=url, events=events, secret=secret)
            )

    webhook_id = create_idempotently(project, webhooks, idempotency, store_webhook)
    return WebhookWithSecret.model_validate(
        get_resource_row(project, webhooks, webhook_id, "webhook")._asdict()
    )


def get_webhook_record(project: ProjectScope, webhook_id: str) -> Webhook:
    return Webhook.model_validate(get_resource_row(project, webhooks, webhook_id, "webhook")._asdict())


def list_webhook_records(
    project: ProjectScope, limit: int, cursor: str | None
) -> tuple[list[Webhook], str | None]:
    rows, next_cursor = fetch_page(project, webhooks.select(), limit, cursor)
    return [Webhook.model_validate(row._asdict()) for row in rows], next_cursor


def delete_webhook_record(project: ProjectScope, webhook_id: str) -> None:
    statement = (
        webhooks.delete().where(project.build_row_filter(webhooks, webhook_id)).returning(webhooks.c.id)
    )
    with project.database.begin_transaction() as connection:
        fetch_required_row(connection, statement, "webhook")


def enqueue_event(
    connection: sa.Connection, project: ProjectScope, event: str, event_data: dict[str, Any]
) -> None:
    """Insert a delivery for each subscribed webhook.

    Call this in the transaction that completes the job or run, so that both commit atomically.
    """
    query = sa.select(webhooks.c.id, webhooks.c.events).where(project.build_project_filter(webhooks))
    for webhook in connection.execute(_lock_against_deletion(query)).all():
        if event in webhook.events:
            _insert_delivery(connection, build_resource_columns(project), webhook.id, event, event_data)


def enqueue_ping(project: ProjectScope, webhook_id: str, idempotency: IdempotencyRecord | None) -> Delivery:
    def store_ping(resource_columns: dict[str, Any]) -> None:
        with project.database.begin_transaction() as connection:
            fetch_required_row(
                connection,
                _lock_against_deletion(
                    sa.select(webhooks.c.id).where(project.build_row_filter(webhooks, webhook_id))
                ),
                "webhook",
            )
            _insert_delivery(connection, resource_columns, webhook_id, "ping", {})

    delivery_id = create_idempotently(project, deliveries, idempotency, store_ping)
    return Delivery.model_validate(get_resource_row(project, deliveries, delivery_id, "delivery")._asdict())


def requeue_delivery(project: ProjectScope, webhook_id: str, delivery_id: str) -> Delivery:
    """Make the delivery due immediately for one more attempt."""
    statement = deliveries.update().where(
        project.build_row_filter(deliveries, delivery_id),
        deliveries.c.webhook_id == get_webhook_record(project, webhook_id).id,
    )
    requeue_statement = statement.values(
        status=DeliveryStatus.PENDING, due_at=project.database.current_time
    ).returning(deliveries)
    with project.database.begin_transaction() as connection:
        return Delivery.model_validate(
            fetch_required_row(connection, requeue_statement, "delivery")._asdict()
        )


def list_delivery_records(
    project: ProjectScope, webhook_id: str, limit: int, cursor: str | None
) -> tuple[list[Delivery], str | None]:
    query = deliveries.select().where(deliveries.c.webhook_id == get_webhook_record(project, webhook_id).id)
    rows, next_cursor = fetch_page(project, query, limit, cursor)
    return [Delivery.model_validate(row._asdict()) for row in rows], next_cursor


def _lock_against_deletion(query: sa.Select[Any]) -> sa.Select[Any]:
    """Add a key-share lock, so that a webhook cannot be deleted while a delivery is inserted for it."""
    return query.with_for_update(read=True, key_share=True)


def _insert_delivery(
    connection: sa.Connection,
    resource_columns: dict[str, Any],
    webhook_id: str,
    event: str,
    event_data: dict[str, Any],
) -> None:
    # Payloads contain only ids and outcomes: receivers are external, and rare species' sites are sensitive.
    payload = {"type": event, "timestamp": datetime.now(UTC).isoformat(), "data": event_data}
    initial_columns = {
        "status": DeliveryStatus.PENDING,
        "due_at": resource_columns["created_at"],
        "attempts": [],
    }
    connection.execute(
        deliveries.insert().values(
            **resource_columns, **initial_columns, webhook_id=webhook_id, payload=payload
        )
    )
