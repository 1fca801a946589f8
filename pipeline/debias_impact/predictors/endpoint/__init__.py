"""Prompting a model that an OpenAI-compatible server holds. See docs/endpoints.md."""
