"""The app's pages, one module each.

`show(selection)` draws a page for the open study, narrowed to the chosen tasks and methods.
"""
