"""HTTP client for the occupancy service: `Client(url).upload(...).fit(...).predict(...)`."""

from occupancy_client.client import Client, Job
from occupancy_client.errors import JobError, RefusedError, ServiceError
from occupancy_interface.base import Answer, Dataset, Finding, Fit
from occupancy_interface.warnings import FindingWarning, UnusableWarning

__all__ = [
    "Answer",
    "Client",
    "Dataset",
    "Finding",
    "FindingWarning",
    "Fit",
    "Job",
    "JobError",
    "RefusedError",
    "ServiceError",
    "UnusableWarning",
]
