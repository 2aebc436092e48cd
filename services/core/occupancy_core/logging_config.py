"""Logging with context fields, such as job and project ids, and with secrets redacted."""

import json
import logging
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType
from urllib.parse import unquote, urlsplit

from pydantic import SecretStr

from occupancy_core.auth.api_keys import API_KEY_PREFIX

REDACTION_PLACEHOLDER = "***"
SECRET_PATTERN = re.compile(rf"(?<=://)[^/\s@]*:[^/\s]*(?=@)|{API_KEY_PREFIX}[0-9a-f]{{16,}}|whsec_[\w+/=]+")
MIN_SECRET_LENGTH = 4

_context_fields: ContextVar[Mapping[str, object]] = ContextVar("log_fields", default=MappingProxyType({}))


@contextmanager
def bind_log_context(**fields: object) -> Iterator[None]:
    """Add `fields` to every record logged inside the context. Fields that are None are omitted."""
    token = _context_fields.set(
        {**_context_fields.get(), **{name: value for name, value in fields.items() if value is not None}}
    )
    try:
        yield
    finally:
        _context_fields.reset(token)


def configure_logging(log_format: str | None, secrets: Iterable[SecretStr | None]) -> None:
    """Configure the root logger to redact `secrets`.

    If `log_format` is None, the format is text on a terminal and JSON lines otherwise.
    """
    handler = logging.StreamHandler()
    as_json = log_format == "json" or (log_format is None and not sys.stderr.isatty())
    handler.setFormatter(
        _RedactingFormatter(as_json, [secret.get_secret_value() for secret in secrets if secret])
    )
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # At INFO level httpx logs each webhook URL, which often contains a token.
    for name in ("alembic", "httpx", "httpcore"):
        logging.getLogger(name).setLevel(logging.WARNING)


class _RedactingFormatter(logging.Formatter):
    def __init__(self, as_json: bool, secrets: list[str]) -> None:
        super().__init__()
        self._as_json = as_json
        secret_values = set(secrets)
        for secret in secrets:
            with suppress(ValueError):
                password = urlsplit(secret).password or ""
                secret_values |= {password, unquote(password)}
        self._secrets = sorted(
            (value for value in secret_values if len(value) >= MIN_SECRET_LENGTH), key=len, reverse=True
        )

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            name: self._redact_secrets(value) if isinstance(value, str) else value
            for name, value in _context_fields.get().items()
        }
        timestamp = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = self._redact_secrets(record.getMessage())
        traceback_field = (
            {"traceback": self._redact_secrets(self.formatException(record.exc_info))}
            if record.exc_info
            else {}
        )
        if self._as_json:
            return json.dumps(
                {
                    "time": timestamp,
                    "level": record.levelname,
                    "message": message,
                    **fields,
                    **traceback_field,
                }
            )
        line = " ".join(
            [timestamp, record.levelname, message, *(f"{name}={value}" for name, value in fields.items())]
        )
        # Replace control characters so that user input cannot forge log lines or send terminal escapes.
        return "\n".join([re.sub(r"[\x00-\x1f\x7f]", " ", line), *traceback_field.values()])

    def _redact_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, REDACTION_PLACEHOLDER)
        return SECRET_PATTERN.sub(REDACTION_PLACEHOLDER, text)
