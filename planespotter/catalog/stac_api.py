"""Requests to a STAC API: the query, the token, retries and paging."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

import shapely

from planespotter.schemas.errors import SceneError, UsageError
from planespotter.schemas.run import Period
from planespotter.storage import stores, uris

if TYPE_CHECKING:
    from pystac_client.stac_api_io import StacApiIO
    from requests import Request

Json = Mapping[str, Any]

TOKEN, TOKEN_HOST = "PLANESPOTTER_STAC_TOKEN", "PLANESPOTTER_STAC_HOST"
_PAGE_ITEMS = 250  # the most that some servers allow
_RETRIES, _BACKOFF_S, _PASSING_FAULTS = 6, 0.5, (429, 500, 502, 503, 504)
_ENDPOINT = re.compile(r"/(search|items(/[^/]+)?|collections(/[^/]+)?)/?$")


class Link(NamedTuple):
    """A request for one STAC document."""

    href: str
    method: str = "GET"
    parameters: Json | None = None
    headers: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Query:
    """Which items a run wants."""

    collections: Sequence[str] = ()
    period: Period = field(default_factory=Period)
    area: bytes | None = None

    @cached_property
    def boxes(self) -> shapely.Geometry | None:
        """The area as a few plain boxes, since a server may refuse a detailed shape."""
        parts = shapely.get_parts(shapely.from_wkb(self.area))
        return shapely.union_all(shapely.envelope(parts)) if self.area else None

    def sent_to(self, href: str, method: str = "GET") -> Link:
        """Return the first request of a search. What the address already asks for is kept."""
        from pystac_client import ItemSearch

        since, until, boxes = self.period.since, self.period.until, self.boxes
        parameters = ItemSearch(
            href,
            method=method,
            limit=_PAGE_ITEMS,
            collections=None if is_items(href) else list(self.collections) or None,
            datetime=f"{since or '..'}/{until or '..'}" if since or until else None,
            intersects=boxes if method == "POST" else None,
            bbox=boxes.bounds if boxes and method == "GET" else None,
        ).get_parameters()
        asked = set(parse_qs(urlsplit(href).query))
        asked |= {"bbox"} if "intersects" in asked else set()
        return Link(href, method, {key: parameters[key] for key in parameters if key not in asked})


def is_items(uri: str) -> bool:
    return urlsplit(uri).path.rstrip("/").endswith("/items")


def is_search(uri: str) -> bool:
    return uris.is_web(uri) and (
        is_items(uri) or urlsplit(uri).path.rstrip("/").endswith("/search")
    )


def is_endpoint(uri: str) -> bool:
    named = uris.is_web(uri) and uris.suffix(uri) not in uris.RASTER_SUFFIXES
    return named and bool(_ENDPOINT.search(urlsplit(uri).path))


def may_be_landing_page(uri: str) -> bool:
    """An API's root has no suffix but perhaps a version, as in /v1.0. Nor have some downloads."""
    return uris.is_web(uri) and not re.search("[a-z]", uris.suffix(uri))


class Client:
    """Fetches STAC documents, from the web or from any store."""

    def __init__(self, inputs: Sequence[str] = ()) -> None:
        """The token is for the one API among `inputs`, unless the environment names its host."""
        self._token = os.environ.get(TOKEN, "").strip()
        hosts = {
            urlsplit(uri).netloc
            for uri in inputs
            if is_endpoint(uri) or (may_be_landing_page(uri) and "?" not in uri)
        }
        if named := os.environ.get(TOKEN_HOST):
            hosts = {urlsplit(named).netloc or named}
        if self._token and len(hosts) > 1:
            raise UsageError(
                f"The inputs name several APIs. Set {TOKEN_HOST} to the one that {TOKEN} is for."
            )
        self._host = hosts.pop() if hosts else None
        self._in_clear = any(
            uri.startswith(f"http://{self._host}") for uri in (*inputs, named or "")
        )

    def serves_json(self, uri: str) -> bool:
        with (
            suppress(OSError),
            self._io.session.get(
                uri, headers=self._credentials(uri), stream=True, timeout=stores.TIMEOUT_S
            ) as response,
        ):
            return "json" in response.headers.get("Content-Type", "")
        return False

    def pages(self, link: Link | None) -> Iterator[tuple[str, Json]]:
        """Yield a document and each that its `next` links lead to, with their addresses."""
        seen = set()
        while link:
            if (key := repr(link)) in seen:
                raise SceneError("its `next` links loop.")
            seen.add(key)
            page = self.fetch(link)
            yield link.href, page
            link = _following(link, page)

    def fetch(self, link: Link) -> Json:
        if not uris.is_web(link.href):
            return dict(json.loads(stores.read_text(link.href)))
        from pystac_client.exceptions import APIError

        try:
            parameters, headers = (dict(each or {}) for each in link[2:])
            text = self._io.request(link.href, link.method, headers, parameters)
        except APIError as error:
            status = getattr(error, "status_code", None)
            way_out = f" Set {TOKEN} to a valid bearer token." * (status in (401, 403))
            said = uris.scrub(str(error).replace(self._token or "\0", ""))[:200]
            cause = f"the server answered {status}: {said}" if status else f"cannot be read: {said}"
            raise SceneError(f"{cause.rstrip('.: ')}.{way_out}") from None
        return dict(json.loads(text.removeprefix("\ufeff")))

    def _credentials(self, uri: str) -> dict[str, str]:
        parts = urlsplit(uri)
        ours = parts.netloc == self._host and (parts.scheme == "https" or self._in_clear)
        return {"Authorization": f"Bearer {self._token}"} if self._token and ours else {}

    @cached_property
    def _io(self) -> StacApiIO:
        from pystac_client.stac_api_io import StacApiIO
        from urllib3 import Retry

        def sign(request: Request) -> None:
            request.headers = {**request.headers, **self._credentials(request.url)}

        retry = Retry(
            _RETRIES, connect=2, allowed_methods=None, status_forcelist=_PASSING_FAULTS,
            backoff_factor=_BACKOFF_S, raise_on_status=False,
        )  # fmt: skip
        return StacApiIO(request_modifier=sign, timeout=stores.TIMEOUT_S, max_retries=retry)


def links(document: Json, *relations: str) -> list[Json]:
    return [link for link in document.get("links") or [] if link.get("rel") in relations]


def resolved(base: str, href: str) -> str:
    """A document on the web may not point at this machine's files."""
    if uris.is_local(target := uris.join(base, href)) and uris.is_web(base):
        raise SceneError("it links to a local file.")
    return target


def _following(link: Link, page: Json) -> Link | None:
    if not (found := links(page, "next")) or not ("features" in page or "collections" in page):
        return None
    base, after = link.href, found[0]
    if not uris.is_web(base):  # a saved page's relative link is relative to where it came from
        beside = uris.join(base, after["href"])
        origin = next(
            (each["href"] for each in links(page, "self") if uris.is_web(each["href"])), base
        )
        base = base if uris.is_web(beside) or stores.version_or_none(beside) else origin
    method = after.get("method", "GET").upper()
    body = {**(link.parameters or {} if after.get("merge") else {}), **(after.get("body") or {})}
    return Link(resolved(base, after["href"]), method, body, after.get("headers"))
