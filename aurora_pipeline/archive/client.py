"""The one HTTP client: pooled, retried, timed out, and checked."""

import hashlib
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError
from urllib3.util import Retry

from ..errors import SourceError
from ..workspace import SOFTWARE_VERSION, atomic

CONNECTIONS = 4  # to one host; NASA asks for no more than five
ATTEMPTS = 5
MAX_FILE_BYTES = 8 << 30
MAX_REPLY_BYTES = 256 << 20
BLOCK_BYTES = 1 << 18
T = TypeVar("T")


class NotFound(SourceError):
    """The server has no such file."""


class _BadTransfer(Exception):
    """A body that another try may bring whole."""


class Client:
    """A session that may be shared between threads."""

    def __init__(self, backoff_s: float = 0.25) -> None:
        self.timeout_s = float(os.environ.get("AURORA_TIMEOUT_S", 60))
        self.backoff_s = backoff_s
        retry = Retry(
            total=ATTEMPTS - 1,
            backoff_factor=backoff_s,
            status_forcelist=(429, 500, 502, 503, 504),
            raise_on_status=False,
            retry_after_max=600,
        )
        adapter = HTTPAdapter(max_retries=retry, pool_maxsize=CONNECTIONS)
        self.session = requests.Session()
        self.session.headers["User-Agent"] = f"aurora-pipeline/{SOFTWARE_VERSION}"
        self.session.mount("http://", adapter)
        self.session.mount("https://", adapter)

    def get(self, url: str, params: Mapping[str, str] | None = None) -> requests.Response:
        """The whole reply, whatever its final status."""

        def read(response: requests.Response) -> requests.Response:
            body = bytearray()
            for block in response.iter_content(BLOCK_BYTES):
                body += block
                if len(body) > MAX_REPLY_BYTES:
                    raise SourceError(f"{url}: the reply exceeds {MAX_REPLY_BYTES:,} bytes")
            response._content = bytes(body)
            return response

        return self._transfer(url, read, params=params)

    def size(self, url: str) -> int:
        """A file's length in bytes, or 0 if the server does not say."""
        return self._transfer(url, lambda reply: int(reply.headers.get("Content-Length", 0)) * reply.ok, method="HEAD")

    def download(self, url: str, path: Path, checksum: str | None = None) -> None:
        """Fetch a file, which appears only when whole. `checksum` is like `sha1:<hex>`."""
        algorithm, _, expected = (checksum or "sha1:").partition(":")

        def save(response: requests.Response) -> None:
            check_status(response)
            if response.headers.get("Content-Type", "").startswith("text/html"):
                raise SourceError(f"{url}: the server sent a web page in place of the file")
            digest = hashlib.new(algorithm)
            with atomic(path) as partial, partial.open("wb") as file:
                # Some servers call a .gz file gzip-encoded; it must still be saved as it is.
                for block in response.raw.stream(BLOCK_BYTES, decode_content=not path.name.endswith("gz")):
                    file.write(block)
                    if expected:
                        digest.update(block)
                    if max(file.tell(), int(response.headers.get("Content-Length", 0))) > MAX_FILE_BYTES:
                        raise SourceError(f"{url}: the file exceeds {MAX_FILE_BYTES:,} bytes")
                if expected and digest.hexdigest() != expected.lower():
                    raise _BadTransfer(f"its {algorithm} checksum is not the published one")

        self._transfer(url, save, headers={"Accept-Encoding": "identity"})

    def _transfer(self, url: str, use: Callable[[requests.Response], T], method: str = "GET", **request: Any) -> T:
        # urllib3 retries up to the headers, and notices a short body; trying that body again is left to us.
        for attempt in range(ATTEMPTS):
            try:
                response = self.session.request(method, url, timeout=self.timeout_s, stream=True, **request)
            except requests.RequestException as error:
                raise SourceError(f"{url} cannot be reached: {_root_cause(error)}") from None
            try:
                with response:
                    return use(response)
            except (requests.RequestException, HTTPError, _BadTransfer) as error:
                cause = _root_cause(error)
                time.sleep(self.backoff_s * attempt)
        raise SourceError(f"{url} did not arrive whole in {ATTEMPTS} tries: {cause}")


def check_status(response: requests.Response) -> None:
    """Raise unless the server said OK."""
    if response.status_code != 200:
        failure = NotFound if response.status_code in (404, 410) else SourceError
        raise failure(f"{response.url} answered {response.status_code} {response.reason}")


def _root_cause(error: BaseException) -> str:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return str(error) or type(error).__name__
