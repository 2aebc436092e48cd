"""Send the deliveries in the outbox, signed according to the Standard Webhooks specification."""

import asyncio
import json
import logging
import socket
import ssl
import threading
import time
from datetime import UTC, datetime
from ipaddress import ip_address

import httpx
from standardwebhooks.webhooks import Webhook

from occupancy_core.database.connection import Database
from occupancy_core.logging_config import bind_log_context
from occupancy_core.settings import Settings
from occupancy_core.webhooks.address_policy import NETWORK_ALLOWLIST_ADVICE, is_address_allowed
from occupancy_core.webhooks.outbox import ClaimedDelivery, claim_delivery, delete_expired_deliveries
from occupancy_core.webhooks.repository import DeliveryAttempt

MAX_CONCURRENT_DELIVERIES = 16
CLEANUP_INTERVAL_SECONDS = 3600

log = logging.getLogger(__name__)


class ForbiddenAddressError(Exception):
    """The address policy rejects every address of the webhook's host."""


class WebhookSender:
    """Sends due deliveries, each in a thread, up to MAX_CONCURRENT_DELIVERIES at a time."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._send_semaphore = threading.Semaphore(MAX_CONCURRENT_DELIVERIES)
        self._tls_context = ssl.create_default_context()
        self._last_cleanup_at = -float("inf")
        self.wake_event = threading.Event()

    def send_due_deliveries(self) -> None:
        if time.monotonic() - self._last_cleanup_at > CLEANUP_INTERVAL_SECONDS:
            delete_expired_deliveries(self._database)
            self._last_cleanup_at = time.monotonic()
        while True:
            # Only this thread acquires the semaphore, so a permit available now is available after the claim.
            with self._send_semaphore:
                delivery = claim_delivery(
                    self._database, self._settings.webhook_seconds + self._settings.lease_seconds
                )
            if delivery is None:
                return
            self._send_semaphore.acquire()
            threading.Thread(target=self._send_delivery, args=[delivery], daemon=True).start()

    def _send_delivery(self, delivery: ClaimedDelivery) -> None:
        with bind_log_context(delivery=delivery.id, webhook=delivery.webhook_id):
            try:
                attempt = asyncio.run(self._attempt_delivery(delivery))
                status = delivery.record_attempt(attempt, self._settings.webhook_retry_seconds)
                log.info("The delivery is %s. %s", status, attempt.error or "")
            except Exception:
                log.exception("The delivery attempt could not be recorded and will be retried")
            finally:
                self._send_semaphore.release()
                self.wake_event.set()

    async def _attempt_delivery(self, delivery: ClaimedDelivery) -> DeliveryAttempt:
        now = datetime.now(UTC)
        status_code = None
        timeout_seconds = self._settings.webhook_seconds
        try:
            # Use one overall timeout: a receiver that sends bytes slowly never hits a per-read timeout.
            async with asyncio.timeout(timeout_seconds):
                status_code = await self._post_payload(delivery, now)
            error = (
                None
                if httpx.codes.is_success(status_code)
                else f"The receiver responded with status {status_code}."
            )
        except TimeoutError:
            error = f"The receiver did not respond within {timeout_seconds:g} seconds."
        except ForbiddenAddressError:
            error = f"The host has no public address. {NETWORK_ALLOWLIST_ADVICE}"
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as failure:
            error = f"The receiver cannot be reached: {str(failure)[:200] or type(failure).__name__}"
        return DeliveryAttempt(at=now, status_code=status_code, error=error)

    async def _post_payload(self, delivery: ClaimedDelivery, now: datetime) -> int:
        """POST the payload and return the status code.

        The request goes to the validated IP address, without redirects or proxies that could bypass the
        address policy.
        """
        url, body = httpx.URL(delivery.url), json.dumps(delivery.payload)
        host = url.raw_host.decode()
        address_infos = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        resolved_addresses = dict.fromkeys(ip_address(address_info[4][0]) for address_info in address_infos)
        allowed_addresses = [
            address
            for address in resolved_addresses
            if is_address_allowed(address, self._settings.webhook_networks)
        ]
        headers = {
            "Host": url.netloc.decode(),
            "Content-Type": "application/json",
            "User-Agent": "occupancy",
            "webhook-id": delivery.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(delivery.secret).sign(delivery.id, now, body),
        }
        async with httpx.AsyncClient(verify=self._tls_context, trust_env=False, timeout=None) as client:
            for address in allowed_addresses:
                target_url = url.copy_with(host=str(address))
                try:
                    # Stream the response and close it, so that its body is never read.
                    async with client.stream(
                        "POST", target_url, content=body, headers=headers, extensions={"sni_hostname": host}
                    ) as response:
                        return response.status_code
                except httpx.ConnectError:
                    if address == allowed_addresses[-1]:
                        raise
        raise ForbiddenAddressError
