"""Reading the times in SigMF metadata and in records."""

import re
from datetime import datetime, timezone


def read_utc(text: str) -> datetime:
    """An ISO 8601 time, taken as UTC if it names no zone. Raises ValueError for other text."""
    # SigMF ends in Z and allows a fraction of any length. Python 3.10 reads neither.
    text = re.sub(r"\.\d+", lambda fraction: fraction[0].ljust(7, "0")[:7], text)
    moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc)
