"""The sandbox at a terminal."""
