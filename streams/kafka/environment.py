"""Keeps other programs' variables from a worker's libraries. A worker's own all begin with FLOWBRAKE_."""

import os
from typing import Final

# Faust and prometheus-client read these as they are imported. What Faust reads later, `faust_app` turns off.
_READ_AT_IMPORT: Final = ("FAUST_", "F_", "NO_CYTHON", "TYPEXPR_DEBUG", "DEVLOG", "PROMETHEUS_")


def drop_foreign_variables() -> None:
    """Call it before importing the worker."""
    for name in list(os.environ):
        if name.upper().startswith(_READ_AT_IMPORT):
            del os.environ[name]
