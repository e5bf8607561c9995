"""Streamlit pages and charts. They present; analytics does the arithmetic."""
