"""Charts, tables and exports."""
