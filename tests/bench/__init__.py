"""Slicegate, Kueue and bare JobSets, side by side. See docs/performance.md."""
