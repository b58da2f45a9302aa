"""Fetches one file over HTTP, through cuts, stalls and busy servers."""

import itertools
import logging
import time
from dataclasses import dataclass
from pathlib import Path

import requests

from drosim.base import limits
from drosim.base.errors import DrosimError, InputError
from drosim.base.progress import progress_bar
from drosim.base.version import VERSION

logger = logging.getLogger(__name__)

STALL_SECONDS = 30.0
# Seconds before each new try. A try that gets further than any before starts the list afresh.
BACK_OFF = (1.0, 2.0, 4.0, 8.0, 16.0)
_TRIES_WHEN_OFFLINE = 2
_LONGEST_WAIT = 120.0
_BUSY = (408, 425, 429, 500, 502, 503, 504)
_PARTIAL_CONTENT = 206
_RANGE_NOT_SATISFIABLE = 416


class DownloadError(DrosimError):
    pass


@dataclass
class _SetbackError(Exception):
    """A download has failed in a way that another try may mend."""

    cause: str
    answered: bool = True
    asked_to_wait: float = 0.0


def download(url: str, part: Path, size: int | None) -> None:
    """Complete the file `part`, going on from what it holds. The caller checks its bytes."""
    setbacks = 0
    furthest = _length(part)
    ever_answered = False
    while True:
        try:
            return _fetch(url, part, size)
        except _SetbackError as setback:
            if _length(part) > furthest:
                setbacks = 0
                furthest = _length(part)
            ever_answered |= setback.answered
            if setbacks == (len(BACK_OFF) if ever_answered else _TRIES_WHEN_OFFLINE - 1):
                message = f"{url}: {setback.cause}."
                if furthest:
                    message += " What has arrived is kept, and the same command goes on from there."
                raise DownloadError(message) from setback
            wait = min(max(BACK_OFF[setbacks], setback.asked_to_wait), _LONGEST_WAIT)
            logger.info("%s: %s; trying again in %g s", url, setback.cause, wait)
            time.sleep(wait)
            setbacks += 1


def _length(part: Path) -> int:
    return part.stat().st_size if part.exists() else 0


def _fetch(url: str, part: Path, size: int | None) -> None:
    if _length(part) == size:
        return
    headers = {"User-Agent": f"drosim/{VERSION}", "Accept-Encoding": "identity"}
    if _length(part):
        headers["Range"] = f"bytes={_length(part)}-"
    with _request(url, headers) as response:
        start = _first_byte(response, url, part)
        try:
            _receive(response, url, part, start, size)
        except requests.RequestException as error:
            raise _SetbackError("the connection broke or stalled") from error


def _request(url: str, headers: dict[str, str]) -> requests.Response:
    try:
        return requests.get(url, headers=headers, stream=True, timeout=STALL_SECONDS)
    except requests.exceptions.SSLError as error:
        raise DownloadError(
            f"{url}: no secure connection could be made. Behind a proxy that inspects traffic, set "
            "REQUESTS_CA_BUNDLE to its certificate."
        ) from error
    except requests.exceptions.ProxyError as error:
        raise _SetbackError("the proxy cannot be reached", answered=False) from error
    except requests.ReadTimeout as error:
        raise _SetbackError("the server does not answer") from error
    except ValueError as error:
        raise InputError(
            f"{url} is not an address that starts with https:// or http://."
        ) from error
    except requests.RequestException as error:
        hung_up = "Connection aborted" in str(error)
        cause = (
            "the server hung up"
            if hung_up
            else "the server cannot be reached, so you may be offline"
        )
        raise _SetbackError(cause, answered=hung_up) from error


def _first_byte(response: requests.Response, url: str, part: Path) -> int:
    """Returns where in the file the body begins: 0 if the server has ignored the range."""
    status = f"the server answered {response.status_code} {response.reason}"
    if response.status_code in _BUSY:
        wait = response.headers.get("Retry-After", "")
        raise _SetbackError(status, asked_to_wait=float(wait) if wait.isdecimal() else 0.0)
    if response.status_code == requests.codes.ok:
        return 0
    if response.status_code not in (_PARTIAL_CONTENT, _RANGE_NOT_SATISFIABLE):
        raise DownloadError(f"{url}: {status}. The publisher may have moved the file.")
    sent = response.headers.get("Content-Range", "")
    if response.status_code == _PARTIAL_CONTENT and sent.startswith(f"bytes {_length(part)}-"):
        return _length(part)
    part.unlink(missing_ok=True)
    raise _SetbackError("the server cannot go on from where the download stopped")


def _receive(
    response: requests.Response, url: str, part: Path, start: int, size: int | None
) -> None:
    length = response.headers.get("Content-Length", "")
    announced = start + int(length) if length.isdecimal() else None
    whole = response.headers.get("Content-Range", "").rpartition("/")[2]
    total = int(whole) if whole.isdecimal() else announced or size
    blocks = response.iter_content(2**16)
    first = next(blocks, b"")
    if (
        first.lstrip(b"\xef\xbb\xbf \t\r\n")[:9]
        .lower()
        .startswith((b"<!doctype", b"<html", b"<?xml"))
    ):
        raise DownloadError(
            f"{url}: the answer is a web page, not the data. Is there a login page in the way?"
        )
    with part.open("ab" if start else "wb") as file, progress_bar(part.stem, total, "B") as advance:
        advance(start)
        for block in itertools.chain([first], blocks):
            advance(file.write(block))
            if file.tell() > (size or limits.DOWNLOAD_BYTES):
                part.unlink()
                raise DownloadError(f"{url}: the answer is longer than the published file.")
    if total and _length(part) < total:
        raise _SetbackError("the answer ended early")
