"""A stand-in for the Hugging Face hub on loopback, which the real client talks to."""

import contextlib
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_of_the_tests"

_API = re.compile(r"/api/models/([^/]+/[^/]+)(?:/(revision|tree)/([^/]+))?")
_FILE = re.compile(r"/([^/]+/[^/]+)/(resolve)/([^/]+)/(.+)")


class Endpoint(str):
    """The value for HF_ENDPOINT. `downloads` lists the files that were fetched from it."""

    downloads: list[str]


@contextlib.contextmanager
def serve(folders, gated=()):
    """Serves each folder under its key, `owner/name` or `owner/name@revision`.

    The files of the `gated` models need `TOKEN`.
    """
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.folders = {key if "@" in key else f"{key}@main": x for key, x in folders.items()}
    endpoint = Endpoint(f"http://127.0.0.1:{server.server_port}")
    server.gated, server.downloads = gated, []
    endpoint.downloads = server.downloads
    thread = threading.Thread(target=server.serve_forever, args=(0.02,))
    thread.start()
    try:
        yield endpoint
    finally:
        server.shutdown()
        server.server_close()
        thread.join()


def _digest(content):
    return hashlib.sha1(content).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path
        if not (parts := _API.fullmatch(path) or _FILE.fullmatch(path)):
            return self._refuse(404, "EntryNotFound")
        name, action, revision = parts[1], parts[2], unquote(parts[3] or "main")
        keys = [key for key in self.server.folders if key.startswith(f"{name}@")]
        key = next((x for x in keys if revision in (x.split("@")[1], _digest(x.encode()))), None)
        if key is None:
            return self._refuse(404, "RevisionNotFound" if keys else "RepoNotFound")
        folder, commit = self.server.folders[key], _digest(key.encode())
        if action == "resolve":
            return self._send_file(name, folder, unquote(parts[4]), commit)
        files = {x.relative_to(folder).as_posix(): x for x in folder.rglob("*") if x.is_file()}
        tree = [
            {"type": "file", "path": x, "size": file.stat().st_size, "oid": _digest(x.encode())}
            for x, file in files.items()
        ]
        about = {"id": name, "sha": commit, "siblings": [{"rfilename": x} for x in files]}
        return self._send(200, json.dumps(tree if action == "tree" else about).encode())

    do_HEAD = do_GET  # noqa: N815 - the name that the server looks for

    def log_message(self, *arguments):
        pass

    def _send_file(self, name, folder, file, commit):
        if name in self.server.gated and self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self._refuse(401, "GatedRepo")
        if not (folder / file).is_file():
            return self._refuse(404, "EntryNotFound")
        content = (folder / file).read_bytes()
        if self.command == "GET":
            self.server.downloads.append(file)
        return self._send(200, content, {"X-Repo-Commit": commit, "ETag": f'"{_digest(content)}"'})

    def _refuse(self, status, code):
        self._send(status, b"{}", {"X-Error-Code": code})

    def _send(self, status, content, headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)
