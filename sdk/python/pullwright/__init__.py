"""A client for the Pullwright API, on the standard library alone."""

import json
import math
import os
import re
import time
from collections.abc import Iterator
from http.client import HTTPException, HTTPResponse
from typing import Any, cast
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from .types import Event, Receipt

__all__ = ["ApiError", "Client", "Event", "Receipt"]

# The server writes to a stream every 5 seconds, so a longer silence is a lost connection.
_SILENCE_SECONDS = 30
_RECONNECT_SECONDS = 0.5
_MAX_RECONNECTS = 120


class ApiError(Exception):
    """The server refused a request. `status` is 0 if it could not be reached."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class Client:
    """By default it reads PULLWRIGHT_URL and PULLWRIGHT_TOKEN."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self._url = (url or os.environ.get("PULLWRIGHT_URL") or "http://127.0.0.1:3900").rstrip("/")
        self._token = (token or os.environ.get("PULLWRIGHT_TOKEN", "")).strip()

    def submit(self, repo: str, task: str, *, key: str | None = None, **fields: Any) -> Receipt:
        """`fields` are job fields, such as dryRun=True. Submissions with one `key` make one job."""
        headers = {} if key is None else {"Idempotency-Key": re.sub("[^ -~]+", lambda run: quote(run[0]), key)}
        with self._open("/v1/jobs", headers, {"repo": repo, "task": task, **fields}) as response:
            return cast(Receipt, json.load(response))

    def receipt(self, job_id: str) -> Receipt:
        with self._open(f"/v1/jobs/{quote(job_id, safe='')}", {}) as response:
            return cast(Receipt, json.load(response))

    def stream(self, job_id: str, after_seq: int = 0) -> Iterator[Event]:
        """The log, live, until the job ends or waits for approval. It rides out a restart of the server."""
        return (event for event in self._follow(job_id, after_seq) if event)

    def wait(self, job_id: str, timeout: float = math.inf) -> Receipt:
        """Raises TimeoutError up to 5 seconds after `timeout`. The job then goes on."""
        deadline = time.monotonic() + timeout
        for _ in self._follow(job_id, 0):
            if time.monotonic() > deadline:
                if self._is_active(job_id):
                    raise TimeoutError(f"Job {job_id} has not ended after {timeout} seconds.")
                break
        return self.receipt(job_id)

    def _is_active(self, job_id: str) -> bool:
        return self.receipt(job_id)["status"] in ("queued", "running")

    def _follow(self, job_id: str, seq: int) -> Iterator[Event | None]:
        """Also gives None now and then while nothing happens."""
        failures = 0
        while True:
            try:
                headers = {"Accept": "text/event-stream", "Last-Event-ID": str(seq)}
                with self._open(f"/v1/jobs/{quote(job_id, safe='')}/events", headers) as response:
                    for line in response:
                        if line.startswith(b"data: ") and line.endswith(b"\n"):
                            event: Event = json.loads(line[6:])
                            seq, failures = event["seq"], 0
                            yield event
                        elif line.startswith(b":"):
                            yield None
                if not self._is_active(job_id):
                    return
            except (ApiError, HTTPException, OSError) as error:
                failures += 1
                if failures > _MAX_RECONNECTS or (isinstance(error, ApiError) and 400 <= error.status < 500):
                    raise
            yield None
            time.sleep(_RECONNECT_SECONDS)

    def _open(self, path: str, headers: dict[str, str], body: object = None) -> HTTPResponse:
        data = None if body is None else json.dumps(body).encode()
        request = Request(self._url + path, data, {"Content-Type": "application/json", **headers})
        # Unlike the others, this one does not follow a redirect to another host.
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            return cast(HTTPResponse, urlopen(request, timeout=_SILENCE_SECONDS))
        except HTTPError as error:
            is_problem = error.headers.get_content_type() == "application/problem+json"
            detail = json.load(error)["detail"] if is_problem else f"{self._url} answered {error.code}."
            raise ApiError(error.code, detail) from None
        except OSError as error:
            raise ApiError(0, f"Could not reach {self._url}: {error}. Is the server running?") from error
