"""GKE's labels for the sub-slices of a slice."""

import hashlib
import itertools

from ..errors import SandboxError

Position = tuple[int, ...]

_LABEL_PREFIXES = {
    "tpu-v6e-slice": "cloud.google.com/gke-tpu-slice",
    "tpu7x": "cloud.google.com/gke-tpu-partition",
}
_CHIPS_OF_A_HOST = (2, 2, 1)


def tile_labels(
    pool: str, index: int, accelerator: str, topology: str, shape: str
) -> dict[str, str]:
    """Hosts that share the id form one slice of that shape."""
    if accelerator not in _LABEL_PREFIXES:
        raise SandboxError(f"only v6e and tpu7x have sub-slice labels, not {accelerator}")
    grid, tile = _host_grid(topology), _host_grid(shape)
    if len(grid) != len(tile) or any(side % part for side, part in zip(grid, tile, strict=True)):
        raise SandboxError(f"{shape} does not tile {topology}")
    positions = sorted(itertools.product(*map(range, grid)), key=_scattered)
    if index >= len(positions):
        raise SandboxError(f"{topology} has only {len(positions)} hosts to divide into {shape}")
    corner = [at // part for at, part in zip(positions[index], tile, strict=True)]
    prefix = f"{_LABEL_PREFIXES[accelerator]}-{shape}"
    labels = {f"{prefix}-id": hashlib.sha256(f"{pool} {shape} {corner}".encode()).hexdigest()[:32]}
    if accelerator == "tpu7x":
        labels[f"{prefix}-state"] = "HEALTHY"
    return labels


def _host_grid(shape: str) -> Position:
    sides = [int(side) if side.isdecimal() else 0 for side in shape.split("x")]
    pairs = list(zip(sides, _CHIPS_OF_A_HOST, strict=False))
    if len(sides) not in (2, 3) or any(side == 0 or side % chips for side, chips in pairs):
        raise SandboxError(f"{shape!r} is not a shape made of whole hosts; try 2x4 or 2x2x2")
    return tuple(side // chips for side, chips in pairs)


def _scattered(position: Position) -> list[int]:
    """Bit-reversed order: hosts with neighbouring names lie far apart, as they may on GKE."""
    return [(at >> bit) & 1 for bit in range(8) for at in reversed(position)]
