"""The whole controller on a large fleet. See docs/performance.md."""
