"""Reads a page as a person would: its text, figures, tables and links."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

_WITHOUT_END = {"meta", "link", "img", "input", "wbr", "br"}


def text_of(element):
    return " ".join("".join(element.itertext()).split())


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.status, self.address = response.status_code, response.url
        self._builder = TreeBuilder()
        self._open = []
        self.feed(response.text)
        self.root = self._builder.close()

    def handle_starttag(self, tag, attrs):
        self._builder.start(tag, {name: value or "" for name, value in attrs})
        self._open.append(tag)
        if tag in _WITHOUT_END:
            self.handle_endtag(tag)

    def handle_endtag(self, tag):
        assert self._open.pop() == tag, f"</{tag}> closes another element on line {self.getpos()[0]}"
        self._builder.end(tag)

    def handle_data(self, data):
        self._builder.data(data)

    @property
    def text(self):
        return text_of(self.root.find(".//main"))

    @property
    def figures(self):
        return {text_of(figure[0]): text_of(figure[1]) for figure in self.root.iterfind(".//dl/div[dt]")}

    @property
    def links(self):
        return {text_of(link): link.get("href") for link in self.root.iter("a")}

    def table(self, panel=None):
        """Return the cells of each row of a panel, or of the whole page."""
        part = self.root.find(f".//*[@id='{panel}']") if panel else self.root
        return [[text_of(cell) for cell in row] for row in part.iterfind(".//tbody/tr")]
