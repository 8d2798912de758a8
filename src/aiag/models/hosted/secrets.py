"""Keep a key out of whatever a server says, since some repeat it."""

import re
from collections.abc import Mapping

_SECRET_PARAMETER = re.compile("key|token|secret|auth|sig|code|pass", re.IGNORECASE)
# Local servers take any key, so people give "none" or "x". An answer keeps such words.
_PLACEHOLDER = re.compile(r"[A-Za-z]{0,8}|.{0,5}")


class Secrets:
    """The key, and what may be one in the query of the address."""

    def __init__(self, key: str | None, query: Mapping[str, str]) -> None:
        self._words = [word for word in (key, *query.values()) if word]
        keys = [key or "", *(query[name] for name in query if _SECRET_PARAMETER.search(name))]
        spellings = [_spellings(key) for key in keys if not _PLACEHOLDER.fullmatch(key)]
        self._keys = re.compile("|".join(spellings) or "(?!)")

    def mask(self, answer: str) -> str:
        return self._keys.sub("[key]", answer)

    def mask_error(self, message: str) -> str:
        """Also mask what only might be a key, since no result rests on an error's words."""
        for word in self._words:
            message = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", "[key]", message)
        words = self.mask(message).split()
        return " ".join("[key]" if "***" in word else word for word in words)


def _spellings(key: str) -> str:
    """A pattern for the key, also where JSON has escaped some of it."""
    return "".join(rf"(?:\\?{re.escape(sign)}|(?i:\\u{ord(sign):04x}))" for sign in key)
