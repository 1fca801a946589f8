"""The account of how `import` or `compare` read the user's files."""

from pydantic import BaseModel


class Account(BaseModel):
    """Stored in the plan, so that the terminal, Upload and the report show the same one."""
