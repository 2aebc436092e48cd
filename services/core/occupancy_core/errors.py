"""Exceptions of the service layer. Invalid input raises the library's InputError instead."""


class NotFoundError(Exception):
    """The resource does not exist in the project."""


class ConflictError(Exception):
    """The request is valid, but conflicts with the current state of a resource."""


class ConfigurationError(Exception):
    """The service cannot start as configured. The message is for the operator."""


class QuotaExceededError(Exception):
    """The project has reached a quota. The same request may succeed later."""


class SubprocessCrashError(Exception):
    """A subprocess exited without a result, usually because it ran out of memory."""


class DataSourceError(Exception):
    """Reading a data source failed.

    `message` is safe to show to clients, and `cause` is only for the log. `is_transient` means that a retry
    may succeed.
    """

    def __init__(self, message: str, cause: str = "", is_transient: bool = False) -> None:
        super().__init__(message, cause, is_transient)
        self.message, self.cause, self.is_transient = message, cause, is_transient
