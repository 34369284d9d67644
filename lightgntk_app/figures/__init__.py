"""Data in, Plotly figure out. A module for each page."""
