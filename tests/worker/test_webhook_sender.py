import ssl
import subprocess

import pytest

from tests.support.deployments import DEPLOYMENT_PARAMETERS, start_deployment
from tests.support.processes import require_executable, wait_until
from tests.support.surveys import EXAMPLE_TABLES
from tests.support.webhook_receiver import SLOW_RESPONSE, WebhookReceiver

WEBHOOK_SETTINGS = {
    "webhook_networks": "127.0.0.1/32",
    "webhook_seconds": 2,
    "webhook_retry_seconds": 0.05,
    "lease_seconds": 3,
}


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    certificate_path = tmp_path_factory.mktemp("tls") / "localhost.pem"
    subject_arguments = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    command = [
        require_executable("openssl"),
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-keyout",
        certificate_path,
        "-out",
        certificate_path,
    ]
    subprocess.run([*command, *subject_arguments], check=True, capture_output=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(certificate_path))
        yield certificate_path


@pytest.fixture(scope="module", params=DEPLOYMENT_PARAMETERS)
def deployment(request, fast_startup_settings, certificate):
    with start_deployment(request.param, **fast_startup_settings, **WEBHOOK_SETTINGS) as deployment:
        yield deployment


def create_webhook(client, url, **options):
    return client.post_json("/v1/webhooks", url=url, **options)


def wait_for_delivery(client, webhook, predicate):
    """Wait until the webhook's latest delivery satisfies `predicate`, and return it."""

    def find_delivery():
        return next(
            filter(predicate, client.get_json(f"/v1/webhooks/{webhook['id']}/deliveries")["items"][:1]), None
        )

    return wait_until(find_delivery)


def create_pinged_webhook(client, url):
    webhook = create_webhook(client, url, events=["run.failed"])
    client.post_json(f"/v1/webhooks/{webhook['id']}/ping")
    return webhook


@pytest.mark.slow
def test_delivery_is_retried_with_same_signed_event_until_accepted(deployment):
    client = deployment.client
    with WebhookReceiver(500, 307) as receiver:
        webhook = create_webhook(client, receiver.url)
        job = client.run_fit(client.upload_dataset(EXAMPLE_TABLES, responses="wren"), method={"name": "mle"})
        delivery = wait_for_delivery(client, webhook, lambda record: record["status"] == "delivered")
    assert [attempt["status_code"] for attempt in delivery["attempts"]] == [500, 307, 204]
    assert receiver.verify_events(webhook["secret"]) == [delivery["payload"]] * 3
    assert {headers["webhook-id"] for headers, _ in receiver.received_requests} == {delivery["id"]}
    assert delivery["payload"]["data"] == {
        "id": job["id"],
        "kind": "fit",
        "usable": True,
        "location": f"/v1/fits/{job['id']}",
    }
    assert (
        webhook["secret"]
        not in client.get(f"/v1/webhooks/{webhook['id']}").text + client.get("/v1/webhooks").text
    )
    assert "hush" not in deployment.worker.read_log()
    assert client.delete(f"/v1/webhooks/{webhook['id']}").status_code == 204


def test_slow_receiver_times_out_without_blocking_others(deployment):
    client = deployment.client
    with WebhookReceiver(*[SLOW_RESPONSE] * 20) as slow_receiver, WebhookReceiver() as fast_receiver:
        webhook = create_pinged_webhook(client, slow_receiver.url)
        for _ in range(19):
            client.post_json(f"/v1/webhooks/{webhook['id']}/ping")
        wait_for_delivery(
            client,
            create_pinged_webhook(client, fast_receiver.url),
            lambda record: record["status"] == "delivered",
        )
        assert slow_receiver.pending_responses
        path = f"/v1/webhooks/{webhook['id']}/deliveries"
        assert (
            "within 2 seconds"
            in wait_until(lambda: client.get_json(path)["items"][-1]["attempts"])[0]["error"]
        )
        client.delete(f"/v1/webhooks/{webhook['id']}")


def test_failed_delivery_can_be_retried(deployment):
    client = deployment.client
    with WebhookReceiver(410) as receiver:
        webhook = create_pinged_webhook(client, receiver.url)
        delivery = wait_for_delivery(client, webhook, lambda record: record["status"] == "failed")
        client.post_json(f"/v1/webhooks/{webhook['id']}/deliveries/{delivery['id']}/retry")
        assert (
            len(
                wait_for_delivery(client, webhook, lambda record: record["status"] == "delivered")["attempts"]
            )
            == 2
        )
    unreachable_delivery = wait_for_delivery(
        client, create_pinged_webhook(client, receiver.url), lambda record: record["attempts"]
    )
    assert (
        unreachable_delivery["status"],
        "cannot be reached" in unreachable_delivery["attempts"][0]["error"],
    ) == ("pending", True)


def test_certificate_is_verified_against_hostname(deployment, certificate):
    tls_context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls_context.load_cert_chain(certificate)
    with WebhookReceiver(tls=tls_context) as receiver:
        hostname_attempt, address_attempt = (
            wait_for_delivery(
                deployment.client,
                create_pinged_webhook(deployment.client, url),
                lambda record: record["attempts"],
            )["attempts"][0]
            for url in (receiver.url, receiver.url.replace("localhost", "127.0.0.1"))
        )
    assert (hostname_attempt["status_code"], "certificate" in address_attempt["error"].lower()) == (204, True)


@pytest.mark.slow
def test_delivery_survives_sender_crash(deployment):
    with WebhookReceiver(SLOW_RESPONSE) as receiver:
        webhook = create_pinged_webhook(deployment.client, receiver.url)
        wait_until(lambda: receiver.received_requests)
        deployment.worker.popen.kill()
        deployment.worker.popen.wait()
        deployment.start_worker()
        wait_for_delivery(deployment.client, webhook, lambda record: record["status"] == "delivered")


def test_private_address_is_rejected_by_default(get_deployment):
    client = get_deployment("embedded").client
    with WebhookReceiver() as receiver:
        response = client.post("/v1/webhooks", json={"url": receiver.url.replace("localhost", "127.0.0.1")})
        webhook = create_pinged_webhook(client, receiver.url)
        error = wait_for_delivery(client, webhook, lambda record: record["attempts"])["attempts"][0]["error"]
    assert (response.status_code, "OCCUPANCY_WEBHOOK_NETWORKS" in error, receiver.received_requests) == (
        422,
        True,
        [],
    )
    client.delete(f"/v1/webhooks/{webhook['id']}")
