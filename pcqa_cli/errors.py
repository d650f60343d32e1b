"""How bad input reaches the user: one line, no traceback."""

import sys


def report_error(error: Exception) -> None:
    named_file = isinstance(error, OSError) and error.filename is not None
    message = f"{error.filename}: {error.strerror}." if named_file else str(error)  # type: ignore[attr-defined]
    print(f"error: {message}", file=sys.stderr)
