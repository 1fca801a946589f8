"""Debiasing methods, one per file. A plug-in subclasses `base.Method`."""
