"""Moved to `changes.py`."""

from debias_impact.report.tables.changes import slopes_table

__all__ = ["slopes_table"]
