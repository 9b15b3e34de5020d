"""A package index on loopback. Like many mirrors, it serves no metadata apart from the wheels."""

import contextlib
import hashlib
import http.server
import threading
from pathlib import Path
from urllib.parse import quote, unquote


class Index(http.server.ThreadingHTTPServer):
    """`/A/NAME/` lists the wheels of NAME in the folder A."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.url = Path(folder), f"http://127.0.0.1:{self.server_port}"
        self.asked = []

    @property
    def downloads(self):
        return [path.rpartition("/")[2] for path in self.asked if path.endswith(".whl")]

    def settings(self):
        """Returns the variables that send pip here, and nowhere else."""
        return {
            "PIP_INDEX_URL": f"{self.url}/pypi",
            "PIP_EXTRA_INDEX_URL": "",
            "PIP_FIND_LINKS": "",
            "PIP_NO_CACHE_DIR": "1",
            "NDBRIDGE_TORCH_INDEX": self.url,
        }


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(name := unquote(self.path).strip("/"))
        path, kind = self.server.folder / name, "application/zip"
        if path.is_file():
            body = path.read_bytes()
        else:
            wheels = path.parent.glob(f"{path.name.replace('-', '_')}-*.whl")
            body, kind = "".join(map(_link, wheels)).encode(), "text/html"
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET  # noqa: N815 - the library's name

    def log_message(self, *_):
        pass


def _link(wheel):
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    return f'<a href="../{quote(wheel.name)}#sha256={digest}">{wheel.name}</a>\n'


@contextlib.contextmanager
def serving(folder):
    with Index(folder) as index:
        threading.Thread(target=index.serve_forever, args=[0.01], daemon=True).start()
        yield index
        index.shutdown()
