"""Routes for /v1/webhooks."""

from contextlib import suppress
from ipaddress import ip_address

from fastapi import APIRouter, Response
from pydantic import Field, HttpUrl

from occupancy_api.dependencies import IdempotencyKey, OptionalId, Page, PageLimit, RequestContextDependency
from occupancy_api.error_handlers import COMMON_ERROR_RESPONSES, describe_error_responses
from occupancy_core.webhooks.address_policy import NETWORK_ALLOWLIST_ADVICE, is_address_allowed
from occupancy_core.webhooks.repository import (
    WEBHOOK_EVENTS,
    Delivery,
    Webhook,
    WebhookEvent,
    WebhookWithSecret,
    create_webhook_record,
    delete_webhook_record,
    enqueue_ping,
    get_webhook_record,
    list_delivery_records,
    list_webhook_records,
    requeue_delivery,
)
from occupancy_models.errors import ErrorDetail, InputError
from occupancy_models.spec.request import StrictModel

router = APIRouter(prefix="/v1/webhooks", tags=["webhooks"], responses=COMMON_ERROR_RESPONSES)


class CreateWebhookRequest(StrictModel):
    url: HttpUrl = Field(examples=["https://lab.example/occupancy"])
    events: list[WebhookEvent] = Field(WEBHOOK_EVENTS, min_length=1)


@router.post("", status_code=201, responses=describe_error_responses(400, 409, 413))
def create_webhook(
    context: RequestContextDependency,
    body: CreateWebhookRequest,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> WebhookWithSecret:
    """Store the returned `secret`: the receiver needs it to verify each delivery's signature."""
    if body.url.username or body.url.password:
        raise InputError(
            ErrorDetail(
                field="url",
                message="The URL contains a user name or password.",
                advice="Verify the delivery signature instead.",
            )
        )
    # Only IP literals are checked here. A host name is checked each time it is resolved.
    with suppress(ValueError):
        if not is_address_allowed(
            ip_address((body.url.host or "").strip("[]")), context.settings.webhook_networks
        ):
            raise InputError(
                ErrorDetail(
                    field="url",
                    message="The address is not public.",
                    advice=NETWORK_ALLOWLIST_ADVICE,
                )
            )
    idempotency = context.build_idempotency(idempotency_key, body.model_dump_json().encode())
    webhook = create_webhook_record(
        context.project, str(body.url), list(dict.fromkeys(body.events)), idempotency
    )
    response.headers["Location"] = f"{router.prefix}/{webhook.id}"
    return webhook


@router.get("")
def list_webhooks(
    context: RequestContextDependency, limit: PageLimit = 50, cursor: OptionalId = None
) -> Page[Webhook]:
    items, next_cursor = list_webhook_records(context.project, limit, cursor)
    return Page(items=items, next=next_cursor)


@router.get("/{webhook_id}", responses=describe_error_responses(404))
def get_webhook(context: RequestContextDependency, webhook_id: str) -> Webhook:
    return get_webhook_record(context.project, webhook_id)


@router.delete("/{webhook_id}", status_code=204, responses=describe_error_responses(404))
def delete_webhook(context: RequestContextDependency, webhook_id: str) -> None:
    delete_webhook_record(context.project, webhook_id)


@router.post("/{webhook_id}/ping", status_code=202, responses=describe_error_responses(404))
def ping_webhook(
    context: RequestContextDependency, webhook_id: str, idempotency_key: IdempotencyKey = None
) -> Delivery:
    """Send a `ping` event to test the receiver."""
    return enqueue_ping(
        context.project, webhook_id, context.build_idempotency(idempotency_key, webhook_id.encode())
    )


@router.get("/{webhook_id}/deliveries", responses=describe_error_responses(404))
def list_deliveries(
    context: RequestContextDependency, webhook_id: str, limit: PageLimit = 50, cursor: OptionalId = None
) -> Page[Delivery]:
    """List the deliveries of the last 30 days, with all attempts."""
    items, next_cursor = list_delivery_records(context.project, webhook_id, limit, cursor)
    return Page(items=items, next=next_cursor)


@router.post(
    "/{webhook_id}/deliveries/{delivery_id}/retry", status_code=202, responses=describe_error_responses(404)
)
def retry_delivery(context: RequestContextDependency, webhook_id: str, delivery_id: str) -> Delivery:
    return requeue_delivery(context.project, webhook_id, delivery_id)
