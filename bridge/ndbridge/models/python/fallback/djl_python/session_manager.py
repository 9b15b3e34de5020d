"""State that outlasts a request. It is kept in files, so every worker of a model sees it."""

import contextlib
import getpass
import os
import pickle
import re
import shutil
import tempfile
import time
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

_ID = re.compile(r"[0-9a-f-]{36}")
_END = ".expiration_ts"
_DEFAULT_SECONDS = 1200


class Session:
    """A folder, with a file for each key."""

    def __init__(
        self, session_id: str, session_root: str, expiration_ts: float | None = None
    ) -> None:
        self.session_id = session_id
        self.files_path = os.path.join(session_root, session_id)
        self.expiration_ts = self.get(_END) if expiration_ts is None else expiration_ts

    def put(self, key: str, value: Any) -> None:
        """Replaces the key's value at one stroke, so that a failure leaves the old one."""
        draft = self._file(f".{uuid.uuid4()}")
        try:
            draft.write_bytes(pickle.dumps(value))
            draft.replace(self._file(key))
        finally:
            draft.unlink(missing_ok=True)

    def get(self, key: str, d: Any = None) -> Any:
        """Returns the key's value, or else `d`."""
        file = self._file(key)
        return pickle.loads(file.read_bytes()) if file.is_file() else d

    def get_as_numpy(
        self, key: str, shape: Any, dtype: Any = np.float32, create: bool = False
    ) -> Any:
        """Returns an array over the key's file, which `create` fills with zeros."""
        return np.memmap(self._file(key), dtype, "w+" if create else "r+", shape=shape)

    def remove(self) -> bool:
        if not os.path.isdir(self.files_path):
            raise ValueError(f"the session {self.session_id} has ended already")
        shutil.rmtree(self.files_path)
        return True

    def _file(self, key: str) -> Path:
        return Path(self.files_path, key.replace("/", "-").replace(os.sep, "-"))


class SessionManager:
    """The sessions under the property `sessions_path`. Each lasts `sessions_expiration` seconds."""

    def __init__(self, properties: Mapping[str, str]) -> None:
        if properties.get("sessions_s3url"):
            raise NotImplementedError("sessions_s3url is not supported: sessions stay on this disk")
        self.expiration = int(properties.get("sessions_expiration", _DEFAULT_SECONDS))
        self.sessions_path = properties.get("sessions_path") or _private_folder()
        os.makedirs(self.sessions_path, exist_ok=True)

    @property
    def sessions(self) -> dict[str, Session]:
        names = filter(_ID.fullmatch, os.listdir(self.sessions_path))
        return {name: Session(name, self.sessions_path) for name in names}

    def create_session(self) -> Session:
        """Returns a new session, and removes those that have expired."""
        for old in filter(_has_expired, self.sessions.values()):
            shutil.rmtree(old.files_path, ignore_errors=True)  # Another worker may be at it too.
        session = Session(str(uuid.uuid4()), self.sessions_path, time.time() + self.expiration)
        os.mkdir(session.files_path)
        session.put(_END, session.expiration_ts)
        return session

    def get_session(self, session_id: str | None) -> Session | None:
        """Returns None if no session is named yet, or if it has expired."""
        if not session_id or session_id == "NEW_SESSION":
            return None
        session = self._find(session_id)
        return None if _has_expired(session) else session

    def close_session(self, session_id: str | None) -> None:
        self._find(session_id or "").remove()

    def _find(self, session_id: str) -> Session:
        if not _ID.fullmatch(session_id) or not Path(self.sessions_path, session_id).is_dir():
            raise ValueError(f"session not found: {session_id}")
        return Session(session_id, self.sessions_path)


def _has_expired(session: Session) -> bool:
    return session.expiration_ts is not None and time.time() > session.expiration_ts


def _private_folder() -> str:
    """Reading a value unpickles it, so no other user may be able to write there."""
    user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
    folder = Path(tempfile.gettempdir(), f"djl_sessions-{user}")
    with contextlib.suppress(FileExistsError):
        folder.mkdir(0o700)
    if isinstance(user, int) and folder.lstat().st_uid != user:
        raise PermissionError(f"{folder} is another user's: set option.sessions_path")
    return str(folder)
