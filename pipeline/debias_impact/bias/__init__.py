"""The bias tests, a file or folder each. They implement `interface.BiasTest`.

`registry` lists them all.
"""
