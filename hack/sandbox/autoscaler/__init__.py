"""Plays GKE's cluster autoscaler for the pools of `Fleet.add_scalable_pool`."""

from .autoscaler import Autoscaler

__all__ = ["Autoscaler"]
