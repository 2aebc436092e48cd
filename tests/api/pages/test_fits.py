from tests.support.surveys import EXAMPLE_TABLES


def test_fit_pages_render_scheduled_fit_without_explicit_species(get_deployment):
    client = get_deployment("embedded").client
    dataset_id = client.upload_dataset(EXAMPLE_TABLES, responses="wren")
    run = client.trigger_run(
        client.post_json("/v1/schedules", cron="0 0 29 2 *", time_zone="UTC", dataset=dataset_id)
    )
    for path in ("/fits", f"/fits/{run['fit']}"):
        assert "wren" in client.get(path).raise_for_status().text
    assert client.get(f"/datasets/{dataset_id}", params={"like": run["fit"]}).is_success
