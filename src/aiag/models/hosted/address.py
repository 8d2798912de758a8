"""Where a hosted model is served, and which key may go there."""

import os
import re
from urllib.parse import parse_qsl, urlsplit

from aiag.errors import InputError
from aiag.models.calls import AccessError
from aiag.models.settings import Settings

OFFICIAL_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
_VARIABLE_NAME = re.compile(r"[A-Z_][A-Z0-9_]*|[a-z_]{1,30}")


class Address:
    """`OPENAI_API_KEY` goes only to OpenAI or to `OPENAI_BASE_URL`, and likewise Anthropic's."""

    def __init__(self, settings: Settings) -> None:
        self.api, _, self.model = settings.model.partition(":")
        if not self.model.strip():
            raise InputError(f"name the model after '{self.api}:'")
        self._settings = settings
        official = OFFICIAL_URLS[self.api]
        default = os.environ.get(f"{self.api.upper()}_BASE_URL") or official
        self.url, self.query = self._split(settings.base_url or default)
        self.is_official = self.url == official
        self.is_default = (
            self.is_official or not settings.base_url or self.url == self._split(default)[0]
        )
        self.key_variable = settings.api_key_env or (
            f"{self.api.upper()}_API_KEY" if self.is_default else None
        )
        named = settings.api_key_env
        if named and named not in os.environ and not _VARIABLE_NAME.fullmatch(named):
            # Perhaps the key itself, so it is not shown.
            raise InputError("api_key_env takes the name of a variable, such as MY_API_KEY")

    def key(self) -> str | None:
        if self._settings.api_key is not None:
            key = self._settings.api_key.get_secret_value().strip()
        else:
            key = os.environ.get(self.key_variable or "", "").strip()
        if not key and (self.is_official or self._settings.api_key_env):
            raise AccessError(f"{self._settings.model} needs a key: set {self.key_variable}")
        if not re.fullmatch(r"[ -~]*", key):
            raise AccessError(f"the key holds a character that no key has; {self.key_advice()}")
        return key or None

    def key_advice(self) -> str:
        if self._settings.api_key is not None:
            return "check api_key"
        if self.key_variable:
            return f"check {self.key_variable}"
        return "no key was sent: name the variable that holds this server's key in api_key_env"

    def _split(self, url: str) -> tuple[str, dict[str, str]]:
        """The query may hold a secret, so it is kept apart from what is shown."""
        try:
            parts = urlsplit(url.strip())
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or re.search(r"[\x00-\x20\x7f]", url.strip()):
            raise InputError("base_url must be an address such as http://localhost:8000/v1")
        if "@" in parts.netloc:
            raise InputError("keep the key out of base_url, and name its variable in api_key_env")
        path = parts.path.rstrip("/")
        if self.api == "anthropic":
            path = path.removesuffix("/messages").removesuffix("/v1")
        else:
            path = path.removesuffix("/chat/completions") or "/v1"
        return f"{parts.scheme}://{parts.netloc.lower()}{path}", dict(parse_qsl(parts.query))
