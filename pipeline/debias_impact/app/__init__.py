"""The Streamlit app for browsing a study's results.

It has no statistics of its own: numbers come from `results`, and figures and findings from
`report`.
"""
