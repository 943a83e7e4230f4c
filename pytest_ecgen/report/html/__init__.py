"""The HTML report: `figures` reduces recordings to plain data, and `page` draws it as SVG."""
