"""Draws the gallery and the chart, and builds the site."""
