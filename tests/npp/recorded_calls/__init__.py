"""Replays the calls that were recorded on NVIDIA's NPP, which README.md describes."""
