import subprocess
import sys

import pytest

LOGGING_SCRIPT = """
import logging, sys
from pydantic import SecretStr
from occupancy_core.logging_config import bind_log_context, configure_logging
configure_logging(sys.argv[1], [SecretStr("postgresql://u:hush%40hush@h/d"), None])
with bind_log_context(job="j1"):
    try:
        raise ValueError("no entry with hush@hush")
    except ValueError:
        logging.exception("redis://:hushed@h/0 occ_%s\\nforged", "ab" * 24)
"""


@pytest.mark.parametrize(("log_format", "field"), [("json", '"job": "j1"'), ("text", "job=j1")])
def test_log_lines_include_context_and_redact_secrets(log_format, field):
    log = subprocess.run(
        [sys.executable, "-c", LOGGING_SCRIPT, log_format], capture_output=True, text=True
    ).stderr
    assert (field in log, "no entry with ***" in log) == (True, True)
    assert [secret for secret in ("hush", "abab", "\nforged") if secret in log] == []
