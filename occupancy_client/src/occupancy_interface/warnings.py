"""Warning categories for findings."""


class FindingWarning(UserWarning):
    """A diagnostic finding applies to the returned estimates."""


class UnusableWarning(FindingWarning):
    """A blocking finding applies, so the returned estimates are not reliable."""
