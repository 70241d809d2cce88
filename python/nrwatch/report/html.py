"""What every page shares: the templates, and how quantities are written."""

import json
import os
import re
from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from nrwatch import __version__
from nrwatch.io.atomic import atomic_write


def write_page(path: str | os.PathLike[str], template: str, **context: Any) -> None:
    """Render a template that extends base.html. The file appears whole, or not at all."""
    environment = Environment(
        loader=PackageLoader("nrwatch.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(duration=duration, counted=count, mhz=mhz, utc=utc, plain=plain)
    environment.filters.update(unbroken=unbroken)
    with atomic_write(path) as file:
        stream = environment.get_template(template).stream(version=__version__, **context)
        stream.dump(file, "utf-8", "replace")  # a file's name need not be valid Unicode


def duration(seconds: float) -> str:
    if seconds < 99.95:
        return f"{round(seconds, 3):.3g} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 72 * 60:
        return f"{minutes // 1440} days {minutes // 60 % 24} h"
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def unbroken(text: str) -> str:
    """Keeps a duration's number and unit on one line."""
    return re.sub(r"(?<=\d) (?=(s|min|h)\b)", "\N{NO-BREAK SPACE}", text)


def count(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def mhz(offset_hz: float, centre_hz: float | None, digits: int = 3) -> str:
    """Without the unit. Where the centre is unknown this is an offset, and has a sign."""
    return f"{((centre_hz or 0) + offset_hz) / 1e6:{'' if centre_hz else '+'}.{digits}f}"


def utc(moment: datetime, fine: bool = False) -> str:
    text = moment.replace(tzinfo=None).isoformat(" ", "milliseconds" if fine else "seconds")
    return f"{text} UTC"


def plain(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
