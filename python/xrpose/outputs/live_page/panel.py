"""The HTML of the live page's side panel."""

import html
from collections.abc import Mapping

from xrpose.outputs.grants import MODE_COLOURS, Grant
from xrpose.outputs.live_page.roster import Person
from xrpose.senders import Sender

# viser dims the panel once its server is gone. That reveals the notice, unless the run has ended.
# In a narrow window viser lays the panel over the scene, so the scene is made shorter.
# Its pop-up about software rendering would cover people.
STYLE = """<style>
.xr { padding: 0 0.75em 0.5em; font-size: 0.875em; overflow-wrap: anywhere }
.xr-notice { margin: 0.3em 0 0.7em; padding: 0.7em; border-radius: 0.3em; color: white;
  background: #1c4f8f; font-size: 1.15em; font-weight: 600 }
.xr-offline { display: none; background: #b42318 }
.xr-people { margin-top: 0.6em }
.xr-people i { display: inline-block; width: 0.8em; height: 0.8em; margin-right: 0.4em;
  border-radius: 50% }
.xr-fine { display: inline-block; width: 50% }
.xr-member { display: flex; align-items: center }
.xr-member span { flex: 0 0 40% }
.xr-member span + i { border-radius: 0 }
.xr-schedule { margin-top: 0.6em }
.xr-schedule svg { display: block; width: 100%; height: 2em; margin: 0.2em 0; background: #f1f2f5 }
.xr-schedule span { display: inline-block; margin-right: 0.4em; font-size: 0.9em }
.xr-schedule i { display: inline-block; width: 0.8em; height: 0.8em; margin-right: 0.3em }
.xr-warning { color: #b42318; font-weight: 600 }
div[style*="opacity: 0.5"] .xr-offline { display: block }
div[style*="opacity: 0.5"]:has(.xr) { opacity: 1 !important }
.xr { pointer-events: auto }
.mantine-Notifications-root { display: none }
@media (max-width: 36em) {
  #root { height: 60% !important }
  .mantine-Paper-root:has(.xr) { width: 100% !important; height: 40% }
}
</style>"""
_OFFLINE = "No connection to the run. This is the last that was heard of it."


def panel(
    notice: str,
    figures: Mapping[str, str],
    people: list[Person],
    now: float,
    schedule: str,
    grants: Mapping[Sender, Grant],
    expected: int = 0,
) -> str:
    """`notice` is empty while the run goes on. `schedule`, as HTML, and `grants` are a cell's.

    Users 0 to `expected` - 1 have a row even before they are heard.
    """
    parts = [f'<div class="xr-notice">{_text(notice)}</div>'] if notice else []
    parts += [f"<div>{_text(key)}: <b>{_text(value)}</b></div>" for key, value in figures.items()]
    parts.append(schedule)
    warnings = dict.fromkeys(map(Sender, range(expected)), "not joined")
    warnings |= {person.sender: person.received.warning(now) for person in people}
    rows = [_row(sender, warning, grants.get(sender)) for sender, warning in warnings.items()]
    parts.append(f'<div class="xr-people">{"".join(rows) or "Nobody has been heard yet."}</div>')
    return f'<div class="xr">{"".join(parts)}</div>'


def offline_notice() -> str:
    """Shows only if the server goes away without announcing the run's end."""
    return f'<div class="xr"><div class="xr-notice xr-offline">{_OFFLINE}</div></div>'


def _row(sender: Sender, warning: str, grant: Grant | None) -> str:
    dot, name = f'<i style="background: rgb{sender.colour}"></i>', sender.name
    if warning:
        return f'<div class="xr-warning">{dot}{name}: {warning}</div>'
    if grant:
        mode = f'<i style="background: rgb{MODE_COLOURS[grant.mode]}"></i>{grant.in_words()}'
        return f'<div class="xr-member">{dot}<span>{name}</span>{mode}</div>'
    return f'<div class="xr-fine">{dot}{name}</div>'


def _text(value: object) -> str:
    # A file's name may hold bytes that are not UTF-8, which viser could not send.
    return html.escape(str(value).encode(errors="replace").decode())
