"""The Streamlit app: widgets only, no arithmetic."""
