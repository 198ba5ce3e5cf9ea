"""One HTTP request for a file from some offset on, with a readable message for each failure."""

import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import BinaryIO, NamedTuple

import requests
import urllib3

from preproc.messages import printable

TIMEOUT_SECONDS = 60
PIECE_BYTES = 1 << 16
CUT = "the connection was cut"


class RequestFailure(Exception):
    """`wait` is the least number of seconds before another try, or None if that cannot help."""

    def __init__(self, reason: str, wait: float | None = 0) -> None:
        super().__init__(printable(reason))
        self.wait = wait


class Reply(NamedTuple):
    # The body as sent, still encoded, since ranges count such bytes. `start` is its offset.
    pieces: Iterator[bytes]
    start: int
    # The whole file's size, if the server tells it.
    total: int | None
    content_encoding: str


@contextmanager
def request(url: str, start: int) -> Iterator[Reply]:
    """Ask for the bytes from `start` on. The reply may start earlier, and never starts later."""
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with _in_words():
        response = requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS)
    with response:
        try:
            reply = _reply(response, start)
        except RequestFailure as failure:
            if not start or failure.wait is not None:
                raise
        else:
            yield reply
            return
    # It may be only the range that the server refuses, or gets wrong.
    with request(url, 0) as whole:
        yield whole


def decoded(body: BinaryIO, content_encoding: str) -> Iterator[bytes]:
    """Undo a Content-Encoding, as far as the bytes allow."""
    headers = {"Content-Encoding": content_encoding}
    with suppress(urllib3.exceptions.DecodeError):
        yield from urllib3.HTTPResponse(body, headers, preload_content=False).stream(PIECE_BYTES)


def _reply(response: requests.Response, start: int) -> Reply:
    """The response as a `Reply`, if it is a success and has the file from `start` or earlier."""
    encoding = response.headers.get("Content-Encoding", "")
    if start and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
        return Reply(iter(()), start, start, encoding)
    _check_status(response)
    if response.status_code != HTTPStatus.PARTIAL_CONTENT:
        return Reply(_pieces(response), 0, response.raw.length_remaining, encoding)
    sent = response.headers.get("Content-Range", "")
    extent = re.fullmatch(r"bytes (\d{1,18})-\d+/(?:(\d{1,18})|\*)", sent)
    if not extent or int(extent[1]) > start:
        raise RequestFailure("the server left out the file's beginning", wait=None)
    return Reply(_pieces(response), int(extent[1]), int(extent[2]) if extent[2] else None, encoding)


def _pieces(response: requests.Response) -> Iterator[bytes]:
    with _in_words():
        yield from response.raw.stream(PIECE_BYTES, decode_content=False)


def _check_status(response: requests.Response) -> None:
    status = response.status_code
    if status < 300:
        return
    reason = f"HTTP status {status}"
    with suppress(ValueError):
        reason += f" ({HTTPStatus(status).phrase})"
    if status < 500 and status not in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS):
        raise RequestFailure(reason, wait=None)
    wait = 0.0
    with suppress(urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
        wait = urllib3.Retry().get_retry_after(response.raw) or 0
    raise RequestFailure(reason, wait)


@contextmanager
def _in_words() -> Iterator[None]:
    """Reword the libraries' errors, which are reprs of nested objects and may hold a password."""
    try:
        yield
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        raise _failure(error) from None


def _failure(error: Exception) -> RequestFailure:
    """The failure in words, by the first of the error's causes that tells anything."""
    causes: list[BaseException] = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause)
    peer = "the proxy" if isinstance(error, requests.exceptions.ProxyError) else "the server"
    for cause in causes:
        match cause:
            case ssl.SSLCertVerificationError(verify_message=why):
                return RequestFailure(f"{peer}'s certificate is not trusted ({why})", wait=None)
            case ssl.SSLEOFError() | ConnectionResetError() | BrokenPipeError():
                return RequestFailure(CUT)
            case ssl.SSLError():
                return RequestFailure(f"the secure connection to {peer} failed")
            case socket.gaierror():
                return RequestFailure(f"{peer}'s name was not found")
            case TimeoutError():
                return RequestFailure(f"{peer} sent nothing for {TIMEOUT_SECONDS} seconds")
            case requests.TooManyRedirects():
                return RequestFailure("the server redirects without end", wait=None)
            case OSError(strerror=str(why)):
                return RequestFailure(f"{peer} cannot be reached ({why})")
            case OSError() if type(cause) is OSError:  # a refused tunnel, or a missing CA bundle
                return RequestFailure(str(cause)[:200], wait=None)
    if isinstance(error, ValueError):
        return RequestFailure("its address, a redirect's or the proxy's is not valid", wait=None)
    return RequestFailure(f"{peer}'s answer is not HTTP" if isinstance(error, OSError) else CUT)
