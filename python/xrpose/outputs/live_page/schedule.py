"""A cell's station on the live page: the frame's schedule, and each member's mode and SNR."""

import html
import math
import statistics
from collections import deque

from xrpose.clock import FRAME_RATE
from xrpose.mac.schedule import CELL_MODES, CONTENTION_SLOT, FIRST_BURST, FRAME
from xrpose.mac.station import Granted, Station
from xrpose.outputs.grants import MODE_COLOURS, Grant, read_grants
from xrpose.senders import Sender

# Modes and SNRs change in every frame, so what is shown is over so many.
_RECENT = FRAME_RATE // 2
_BEACON, _CONTENTION = (50, 50, 50), (170, 175, 185)


class Board:
    """Looks at a station's latest frame whenever the page is drawn."""

    def __init__(self, station: Station) -> None:
        self._station, self._seen = station, deque[tuple[Granted, dict[Sender, Grant]]]()

    def look(self) -> dict[Sender, Grant]:
        """Each member's most frequent mode and mean SNR of late."""
        if not (latest := self._station.latest):
            return {}
        if not (self._seen and self._seen[-1][0] is latest):
            self._seen.append((latest, read_grants(latest, self._station.antennas)))
        while self._seen[0][0].frame <= latest.frame - _RECENT:
            self._seen.popleft()
        members = {}
        for sender in self._seen[-1][1]:
            own = [grants[sender] for _, grants in self._seen if sender in grants]
            snr = [grant.snr_db for grant in own if math.isfinite(grant.snr_db)]
            mode = statistics.mode(grant.mode for grant in own)
            members[sender] = Grant(mode, snr_db=statistics.fmean(snr or [math.nan]))
        return members

    def html(self) -> str:
        """The schedule that `look` saw last as a bar, and the station's last events."""
        if not self._seen:
            return ""
        granted, grants = self._seen[-1]
        bars = [_bar(0, FIRST_BURST, _BEACON)]
        bars += [_bar(x.start, x.length, sender.colour) for sender, x in grants.items() if x.length]
        bars += [_bar(at, CONTENTION_SLOT, _CONTENTION) for at in granted.schedule.contention_slots]
        used = sum(grant.length for grant in grants.values()) / FRAME
        modes = (_key(MODE_COLOURS[mode], each.name) for mode, each in enumerate(CELL_MODES))
        events = (html.escape(event) for event in self._station.events[-2:])
        return (
            f'<div class="xr-schedule">granted in this frame: <b>{used:.0%}</b> of its time'
            f'<svg viewBox="0 0 {FRAME} 1" preserveAspectRatio="none">{"".join(bars)}</svg>'
            f"{_key(_BEACON, 'beacon')} {_key(_CONTENTION, 'contention slots')}<br>"
            f"{' '.join(modes)}</div>"
        ) + "".join(f'<div class="xr-warning">{event}</div>' for event in events)


def _bar(start: int, length: int, colour: tuple[int, ...]) -> str:
    return f'<rect x="{start}" width="{length - 100}" height="1" fill="rgb{colour}"/>'


def _key(colour: tuple[int, ...], text: str) -> str:
    return f'<span><i style="background: rgb{colour}"></i>{text}</span>'
