"""Find an instrument's files in an archive's index pages."""

import html
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote, unquote, urljoin

from ..data_catalog import FileType, Instrument
from ..errors import InputError, Skipped, SourceError
from .client import Client, NotFound, check_status
from .files import RawFile
from .patterns import compile_pattern, fill_day, identify, is_plain

LINK = re.compile(r"""<a\s[^>]*?href\s*=\s*["']?([^"'\s>]+)[^>]*>.*?</a>((?:(?!<a\s|</tr>).){0,300})""", re.I | re.S)
DATE_AND_SIZE = re.compile(r"(\S+ \d\d:\d\d(?::\d\d)?)\s+(\d+(?:\.\d+)?)\s?([KMG]?)", re.I)
DAY, HOUR = timedelta(days=1), timedelta(hours=1)


@dataclass(frozen=True)
class Link:
    """An entry of an index page. Sizes are rounded there, and 0 if not given."""

    name: str
    size: int = 0
    modified: str = ""


def parse_index(page: str, url: str) -> list[Link]:
    """The entries that lie directly in the folder at `url`; links to anywhere else are left out."""
    links: dict[str, Link] = {}
    folder = unquote(url)
    for href, after in LINK.findall(page):
        try:
            target = unquote(urljoin(url, html.unescape(href)))
        except ValueError:
            continue
        name = target.removeprefix(folder).removesuffix("/")
        if not target.startswith(folder) or not re.fullmatch(r"[^./\\?#\x00-\x1f][^/\\?#\x00-\x1f]{0,200}", name):
            continue
        if details := DATE_AND_SIZE.search(html.unescape(re.sub(r"<[^>]*>", " ", after))):
            modified, number, unit = details.groups()
            links[name] = Link(name, round(float(number) * 1024 ** " KMG".index(unit.upper() or " ")), modified)
        links.setdefault(name, Link(name))
    return list(links.values())


class Archive:
    """One instrument's archive. Pages are remembered, since a year's index serves each of its days."""

    def __init__(self, entry: Instrument, raw: Path, client: Client) -> None:
        self.entry, self.raw, self.client = entry, raw / entry.name, client
        self.skipped: set[Skipped] = set()
        self.unfit: set[str] = set()  # names that stood where frames should, and fit no pattern
        self.index = lru_cache(maxsize=256)(self._index)
        self.checksums = lru_cache(maxsize=32)(self._checksums)

    def files(self, platform: str, start: datetime, end: datetime) -> list[RawFile]:
        """The platform's files that touch the range, and the support files that they may need."""
        types = [each for each in self.entry.files.values() if each.download and (each.url or self.entry.url)]
        found = [file for each in types if not each.support for file in self._find(each, platform, start, end)]
        if found:
            found += [file for each in types if each.support for file in self._find(each, platform, start, end)]
        return found

    def check_alive(self) -> None:
        """Raise unless the root is an index: an archive that has moved looks just like one without data."""
        if self.entry.url and not self.index(self.entry.url):
            raise SourceError(f"{self.entry.url} lists nothing at all; the archive is down or has moved")

    def _spelling(self, root: str, pattern: str, platform: str) -> str:
        """The platform's name as the archive's folders spell it."""
        above, found, below = pattern.partition("{platform}")
        if found and "/" in below and is_plain(above) and above[-1:] in ("", "/"):
            with suppress(SourceError):  # the folders may open even if their parent does not
                names = (link.name[: len(platform)] for link in self.index(root + quote(above)))
                return next((name for name in names if name.lower() == platform), platform)
        return platform

    def _find(self, file_type: FileType, platform: str, start: datetime, end: datetime) -> Iterator[RawFile]:
        root = str(file_type.url or self.entry.url)
        pattern = file_type.pattern
        if file_type.lasts_s is None:
            yield from self._walk(file_type, root, (), self._parts(root, pattern, platform), range(24))
            return
        slack = timedelta(0) if self.entry.timezone == "UTC" else DAY
        first, last = start - timedelta(seconds=file_type.lasts_s) - slack, end + slack
        day = datetime(first.year, first.month, first.day)
        while day < last:
            hours = [hour for hour in range(24) if first < day + (hour + 1) * HOUR and day + hour * HOUR < last]
            for file in self._walk(file_type, root, (), self._parts(root, fill_day(pattern, day), platform), hours):
                if file.start < end and file.end > start:
                    yield file
            day += DAY

    def _parts(self, root: str, pattern: str, platform: str) -> list[str]:
        return pattern.replace("{platform}", self._spelling(root, pattern, platform)).split("/")

    def _walk(
        self, file_type: FileType, root: str, done: tuple[str, ...], rest: list[str], hours: Collection[int]
    ) -> Iterator[RawFile]:
        if len(rest) > 1 and is_plain(rest[0]):
            yield from self._walk(file_type, root, (*done, rest[0]), rest[1:], hours)
            return
        folder = root + "".join(quote(part) + "/" for part in done)
        for link in self.index(folder):
            match = compile_pattern(rest[0]).fullmatch(link.name)
            if not match and len(rest) == 1 and not file_type.support and not self._is_ours(link.name):
                self.unfit.add(link.name)
            if not match or ("H" in match.groupdict() and int(match["H"]) not in hours):
                continue
            if len(rest) > 1:
                yield from self._walk(file_type, root, (*done, link.name), rest[1:], hours)
                continue
            try:
                file = identify(self.raw.joinpath(*done, link.name), self.entry)
            except InputError as error:
                self.skipped.add(Skipped(folder + link.name, error.cause))
                continue
            if file:
                sha1 = self.checksums(folder + file_type.checksums).get(link.name) if file_type.checksums else None
                stamp = sha1 or f"{link.size} {link.modified}"
                yield replace(file, url=folder + quote(link.name), size=link.size, sha1=sha1, stamp=stamp)

    def _is_ours(self, name: str) -> bool:
        """Whether a name fits some pattern, if for another day or platform."""
        patterns = (each.pattern.rpartition("/")[2] for each in self.entry.files.values())
        return any(compile_pattern(each).fullmatch(name) for each in patterns) or name.endswith("SUM")

    def _page(self, url: str) -> tuple[str, str]:
        response = self.client.get(url)
        try:
            check_status(response)
        except NotFound:  # a day without data has no folder
            return "", url
        return response.content.decode(errors="replace"), response.url

    def _index(self, url: str) -> list[Link]:
        return parse_index(*self._page(url))

    def _checksums(self, url: str) -> dict[str, str]:
        lines = re.findall(r"^([0-9a-fA-F]{40})\s+\*?(?:\S*/)?(\S+)", self._page(url)[0], re.M)
        return {name: digest for digest, name in lines}
