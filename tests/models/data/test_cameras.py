"""Tests of the conversion of deployments and timestamped records to occasions with effort."""

import re
from collections import defaultdict
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occupancy_models.limits import Limits
from tests.support import cameras
from tests.support.cameras import (
    RECORDS_CSV,
    STATIONS_CSV,
    build_camtrap_dp_archive,
    build_wildlife_insights_archive,
)
from tests.support.files import build_zip
from tests.support.surveys import capture_input_error, read_test_survey

WEEKLY_LAYOUT = {"occasion_days": 7}


def summarise_visits(survey):
    """Map (site, season, occasion) to the effort and the set of detected species."""
    effort = survey.get_variable("effort").values
    return {
        (survey.sites[site], int(survey.season.values[row]), int(survey.visit.values[row])): (
            pytest.approx(effort[row]),
            {
                name
                for name, responses in zip(survey.species, survey.get_detections(), strict=True)
                if responses[row]
            },
        )
        for row, site in enumerate(survey.visit_site_index)
    }


def count_reported_records(survey):
    """Sum the numbers of used and excluded records that the survey's notes report."""
    matches = (re.search(r"(?:excluded|used) (\d+) (?:of \d+ )?records", note) for note in survey.notes)
    return sum(int(match[1]) for match in matches if match)


def test_camtrapr_counts_half_days_at_ends_and_skips_downtime():
    survey = read_test_survey(WEEKLY_LAYOUT, deployments=STATIONS_CSV, detections=RECORDS_CSV)
    assert summarise_visits(survey) == {
        ("A", 1, 1): (6.5, {"fox"}),
        ("A", 1, 3): (5.5, {"hare"}),
        ("B", 1, 1): (6.5, set()),
        ("B", 1, 2): (0.5, {"fox"}),
    }
    assert survey.get_variable("date").values.tolist() == [122, 137, 124, 131]
    assert (survey.site_covariates["elev"].values.tolist(), count_reported_records(survey)) == ([410, 520], 6)


@pytest.mark.parametrize("start", ["common", "2024-05-01"])
def test_occasion_start_aligns_occasions_across_sites(start):
    visits = summarise_visits(
        read_test_survey(
            WEEKLY_LAYOUT | {"occasion_start": start}, deployments=STATIONS_CSV, detections=RECORDS_CSV
        )
    )
    assert (visits["B", 1, 1], visits["B", 1, 2]) == ((4.5, set()), (2.5, {"fox"}))


def test_camtrap_dp_converts_offsets_and_uses_one_observation_level():
    survey = read_test_survey(WEEKLY_LAYOUT, archive=build_camtrap_dp_archive())
    assert summarise_visits(survey) == {
        ("A", 1, 1): (7, {"Vulpes vulpes"}),
        ("A", 1, 2): (3.5, {"Lepus europaeus"}),
        ("B", 1, 1): (2, {"Vulpes vulpes"}),
    }
    assert survey.get_variable("baitUse").values.tolist() == [1, 0, 0]
    assert (survey.sites, count_reported_records(survey)) == (("A", "B", "C"), 10)
    unzipped_survey = read_test_survey(
        WEEKLY_LAYOUT, deployments=cameras.CAMTRAP_DP_DEPLOYMENTS, detections=cameras.CAMTRAP_DP_OBSERVATIONS
    )
    assert unzipped_survey.fingerprint == survey.fingerprint


def test_layout_keep_includes_uncertain_records():
    keep = {"keep": ["machine_labels", "higher_taxa", "timestamp_issues"]}
    visits = summarise_visits(read_test_survey(WEEKLY_LAYOUT | keep, archive=build_camtrap_dp_archive()))
    assert (visits["A", 1, 1][1], visits["C", 1, 1][1]) == (
        {"Vulpes vulpes", "Meles meles", "Aves"},
        {"Vulpes vulpes"},
    )


def test_camtrap_dp_uses_coordinates_without_location_ids():
    survey = read_test_survey(
        WEEKLY_LAYOUT,
        archive=build_camtrap_dp_archive(re.sub(",[ABC],", ",,", cameras.CAMTRAP_DP_DEPLOYMENTS)),
    )
    assert survey.sites == ("51.1 4.1", "51.2 4.2", "51.3 4.3")


def test_mixed_naive_and_aware_timestamps_require_time_zone():
    archive = build_camtrap_dp_archive(cameras.CAMTRAP_DP_DEPLOYMENTS.replace("+02:00", ""))
    assert "layout.time_zone" in capture_input_error(read_test_survey, WEEKLY_LAYOUT, archive=archive).advice
    zoned_survey = read_test_survey(WEEKLY_LAYOUT | {"time_zone": "Europe/Brussels"}, archive=archive)
    assert (
        zoned_survey.fingerprint
        == read_test_survey(WEEKLY_LAYOUT, archive=build_camtrap_dp_archive()).fingerprint
    )


def test_wildlife_insights_includes_last_day_and_classifies_by_taxon():
    survey = read_test_survey(WEEKLY_LAYOUT, archive=build_wildlife_insights_archive())
    assert summarise_visits(survey) == {
        ("A", 1, 1): (7, set()),
        ("A", 1, 2): (1, {"Cuniculus paca"}),
        ("B", 1, 1): (3.5, {"Eira barbara"}),
    }
    assert count_reported_records(survey) == 7
    assert any("only unreviewed records" in note for note in survey.notes)


def test_wildlife_insights_prefers_sequences_to_images():
    sequences = cameras.WILDLIFE_INSIGHTS_IMAGES.replace("timestamp", "start_time")
    archive = build_wildlife_insights_archive(
        sequences=sequences, images=cameras.WILDLIFE_INSIGHTS_IMAGES.replace("paca", "other")
    )
    assert (
        read_test_survey(WEEKLY_LAYOUT, archive=archive).fingerprint
        == read_test_survey(WEEKLY_LAYOUT, archive=build_wildlife_insights_archive()).fingerprint
    )


def test_deployment_with_only_reviewed_humans_is_excluded():
    images = (
        cameras.WILDLIFE_INSIGHTS_IMAGES + "7,d4,0,staff,Mammalia,Homo,sapiens,Human,2024-05-01 09:00:00\n"
    )
    assert ("C", 1, 1) not in summarise_visits(
        read_test_survey(WEEKLY_LAYOUT, archive=build_wildlife_insights_archive(images=images))
    )


def test_misdated_deployment_is_excluded():
    survey = read_test_survey(
        WEEKLY_LAYOUT,
        archive=build_camtrap_dp_archive(
            observations=cameras.CAMTRAP_DP_OBSERVATIONS.replace("d2,2024", "d2,2000")
        ),
    )
    assert set(summarise_visits(survey)) == {("A", 1, 1), ("B", 1, 1)}


def test_camtrap_dp_merges_subspecies_into_species():
    observations = cameras.CAMTRAP_DP_OBSERVATIONS.replace(
        "media,animal,Vulpes vulpes", "media,animal,Vulpes vulpes crucigera"
    )
    assert (
        read_test_survey(
            WEEKLY_LAYOUT, archive=build_camtrap_dp_archive(observations=observations)
        ).fingerprint
        == read_test_survey(WEEKLY_LAYOUT, archive=build_camtrap_dp_archive()).fingerprint
    )


@pytest.mark.parametrize(
    ("stations", "records"),
    [
        (STATIONS_CSV.replace("Problem1_", "Problem_1 "), RECORDS_CSV),
        (STATIONS_CSV.replace("2024", "2024 00:00:00"), RECORDS_CSV),
        (
            STATIONS_CSV,
            RECORDS_CSV.replace("\n", ",1\n").replace("Original,1", "Original,Count")
            + "B,hare,2024-05-04 10:00,0\n",
        ),
    ],
    ids=["other headers", "dates at midnight", "a count of zero"],
)
def test_camtrapr_accepts_table_variants(stations, records):
    expected = read_test_survey(WEEKLY_LAYOUT, deployments=STATIONS_CSV, detections=RECORDS_CSV)
    assert (
        read_test_survey(WEEKLY_LAYOUT, deployments=stations, detections=records).fingerprint
        == expected.fingerprint
    )


def test_camtrapr_groups_stations_into_sites():
    survey = read_test_survey(
        WEEKLY_LAYOUT | {"site": "elev"},
        deployments=STATIONS_CSV.replace("520", "410"),
        detections=RECORDS_CSV,
    )
    assert summarise_visits(survey)["410", 1, 2] == (2.5, {"fox"})


def test_camtrapr_reads_sessions_as_seasons_and_joins_sites_table():
    stations = (
        "Station,session,Setup_date,Retrieval_date\nA,2023,2023-05-01,2023-05-04\n"
        "A,2024,2024-05-01,2024-05-04\n"
    )
    records = "Station,Species,Date,Time\nA,fox,2024-05-02,10:00\n"
    survey = read_test_survey(
        WEEKLY_LAYOUT, deployments=stations, detections=records, sites="Station,elev\nA,410\nZ,9\n"
    )
    assert summarise_visits(survey) == {("A", 2023, 1): (3, set()), ("A", 2024, 1): (3, {"fox"})}
    assert survey.sites == ("A", "Z")


START_TIME = datetime.fromisoformat("2023-12-28")
HOUR_STRATEGY = st.integers(0, 240)
DEPLOYMENT_STRATEGY = st.lists(
    st.tuples(st.sampled_from("AB"), HOUR_STRATEGY, st.integers(1, 120), HOUR_STRATEGY, st.integers(0, 60)),
    min_size=1,
    max_size=5,
)


@pytest.mark.slow
@settings(max_examples=150)
@given(
    DEPLOYMENT_STRATEGY,
    st.lists(st.tuples(st.sampled_from("AB"), HOUR_STRATEGY), max_size=12),
    st.sampled_from([1, 2.5]),
    st.booleans(),
)
def test_occasions_match_hourly_reference_implementation(
    deployments, records, occasion_days, has_yearly_seasons
):
    def format_timestamp(hour):
        return str(START_TIME + timedelta(hours=hour))

    def compute_season(hour):
        return int(format_timestamp(hour)[:4]) if has_yearly_seasons else 1

    deployments = [
        (site, start, duration, start + downtime_start % duration, downtime_duration)
        for site, start, duration, downtime_start, downtime_duration in deployments
    ]
    # Site Z guarantees at least one record, and timestamps that cannot be read as dates without times.
    deployments.append(("Z", 0, 1, 1, 0))
    records = [record for record in [*records, ("Z", 0)] if record[0] in {site for site, *_ in deployments}]
    starts, active_hours = {}, defaultdict(set)
    for site, start, duration, downtime_start, downtime_duration in deployments:
        for hour in range(start, start + duration):
            starts[site, compute_season(hour)] = min(hour, starts.get((site, compute_season(hour)), hour))
            if not downtime_start <= hour < downtime_start + downtime_duration:
                active_hours[site].add(hour)
    expected = defaultdict(lambda: (0, set()))
    for site, hours in active_hours.items():
        for hour in hours:
            key = (
                site,
                compute_season(hour),
                int((hour - starts[site, compute_season(hour)]) // (24 * occasion_days)) + 1,
            )
            effort, detected_species = expected[key]
            expected[key] = (
                effort + 1 / 24,
                detected_species | ({"fox"} if (site, hour) in records else set()),
            )

    column_names = ["Station", "Setup_date", "Retrieval_date", "Problem1_from", "Problem1_to"]
    stations = [
        dict(
            zip(
                column_names,
                [
                    site,
                    *map(
                        format_timestamp,
                        (start, start + duration, downtime_start, downtime_start + downtime_duration),
                    ),
                ],
                strict=True,
            )
        )
        for site, start, duration, downtime_start, downtime_duration in deployments
    ]
    rows = [
        {"Station": site, "Species": "fox", "DateTimeOriginal": format_timestamp(hour + 0.5)}
        for site, hour in records
    ]
    layout = {"occasion_days": occasion_days, "season_start": "01-01" if has_yearly_seasons else None}
    assert summarise_visits(read_test_survey(layout, deployments=stations, detections=rows)) == dict(expected)


def build_edited_tables(old, new):
    return {"deployments": STATIONS_CSV.replace(old, new), "detections": RECORDS_CSV}


INVALID_INPUTS = {
    "missing occasion length": ({}, {"archive": build_camtrap_dp_archive()}, ["layout.occasion_days"]),
    "no records": (WEEKLY_LAYOUT, {"deployments": STATIONS_CSV}, ["deployments with detections"]),
    "end before start": (
        WEEKLY_LAYOUT,
        build_edited_tables("10/05/2024", "02/05/2024"),
        ["row 3", "before Setup_date"],
    ),
    "no end": (WEEKLY_LAYOUT, build_edited_tables("10/05/2024", ""), ["row 3", "Retrieval_date", "missing"]),
    "typo in date": (WEEKLY_LAYOUT, build_edited_tables("10/05/2024", "10/05/224"), ["row 3", "not a date"]),
    "unknown station": (
        WEEKLY_LAYOUT,
        build_edited_tables("B,520", "C,520"),
        ["'B'", "not in the deployments"],
    ),
    "records from another year": (
        WEEKLY_LAYOUT,
        build_edited_tables("2024", "2023"),
        ["No record", "outside"],
    ),
    "duplicate deployment": (
        WEEKLY_LAYOUT,
        {"archive": build_camtrap_dp_archive(cameras.CAMTRAP_DP_DEPLOYMENTS.replace("d2", "d1"))},
        ["row 3"],
    ),
    "unknown deployment": (
        WEEKLY_LAYOUT,
        {"archive": build_camtrap_dp_archive(cameras.CAMTRAP_DP_DEPLOYMENTS.replace("d2", "d9"))},
        ["'d2'"],
    ),
    "downtime in another year": (
        WEEKLY_LAYOUT,
        build_edited_tables("08/05/2024,15/05/2024", "08/05/2025,15/05/2025"),
        ["outside the deployment"],
    ),
    "clock error at one site": (
        WEEKLY_LAYOUT,
        {"deployments": STATIONS_CSV, "detections": re.sub(r"(B,\w+,)2024", r"\g<1>2000", RECORDS_CSV)},
        ["'B'", "over a month"],
    ),
    "archive is not a zip": (WEEKLY_LAYOUT, {"archive": STATIONS_CSV}, ["not a zip"]),
    "unrelated zip": (WEEKLY_LAYOUT, {"archive": build_zip({"a.csv": "a"})}, ["a.csv", "deployments.csv"]),
}


@pytest.mark.parametrize(
    ("layout", "tables", "expected_fragments"), INVALID_INPUTS.values(), ids=INVALID_INPUTS
)
def test_invalid_camera_data_error_names_cause(layout, tables, expected_fragments):
    message = str(capture_input_error(read_test_survey, layout, **tables))
    assert [fragment for fragment in expected_fragments if fragment not in message] == [], message


def test_archive_over_uncompressed_size_limit_is_rejected():
    archive = build_camtrap_dp_archive(observations="x" * 2_000_000)
    limits = Limits(max_unzipped_bytes=1_000_000)
    assert (
        "OCCUPANCY_MAX_UNZIPPED_BYTES"
        in capture_input_error(read_test_survey, WEEKLY_LAYOUT, limits, archive=archive).advice
    )
    understated_archive = archive.replace((2_000_000).to_bytes(4, "little"), (2000).to_bytes(4, "little"))
    assert (
        "cannot be read"
        in capture_input_error(read_test_survey, WEEKLY_LAYOUT, limits, archive=understated_archive).message
    )


def test_occasion_count_over_row_limit_is_rejected():
    error = capture_input_error(
        read_test_survey, {"occasion_days": 0.001}, Limits(max_rows=1000), archive=build_camtrap_dp_archive()
    )
    assert "OCCUPANCY_MAX_ROWS" in error.advice
