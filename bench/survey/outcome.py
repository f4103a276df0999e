"""What was measured of one case."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass
class Outcome:
    id: str
    call: str
    family: str
    text: str = ""
    # "wrong" is beyond the tolerance. "failed" raised, crashed or took too long.
    status: Literal["ok", "wrong", "failed"] = "failed"
    message: str = ""
    error: float | None = None
    first_ms: float | None = None
    ms: float | None = None
    # Of a copy of as many bytes, in a family whose target allows for that.
    copy_ms: float | None = None
    peers_ms: dict[str, float] = field(default_factory=dict)
    # Why each of the other peers has no time.
    peer_failures: dict[str, str] = field(default_factory=dict)

    @property
    def peer(self) -> str | None:
        return min(self.peers_ms, key=self.peers_ms.__getitem__, default=None)

    def ratio(self, among: str = "") -> float | None:
        """The time of the fastest peer whose name starts so, over dspk's."""
        times = [ms for name, ms in self.peers_ms.items() if name.startswith(among)]
        return min(times) / self.ms if times and self.ms else None
