"""Prints each figure as it comes, beside its target."""

from sandbox import Controller

from . import gauges

_LONGEST_TURN_MS = 100


def heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def figure(name: str, value: float, unit: str = "", at_most: float | None = None) -> None:
    verdict = ""
    if at_most is not None:
        verdict = f"at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    digits = 0 if isinstance(value, int) else 2
    print(f"  {name:<48}{value:>9.{digits}f} {unit:<6}{verdict}".rstrip(), flush=True)


def health(controller: Controller) -> None:
    """What must hold through every part."""
    figure("longest loop turn", gauges.longest_turn_ms(controller), "ms", _LONGEST_TURN_MS)
    figure("Lease lost", gauges.lease_losses(controller), "times", 0)
