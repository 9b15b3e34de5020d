"""Imports each model's folder as a package of its own, so that equal module names do not collide.

A folder's `helper.py` is the module `<this module>.m1___srv__spam.helper`. That name spells the
folder's path, so a spawned process can import whatever is pickled under it.

Within the folder, `import helper` means that module. For code outside it that asks for `helper`,
as `pickle.load` does, `sys.modules` gets an alias, which follows the folder whose code is running.
So does `__main__`, where a pickle looks for the classes of the script that wrote it.
"""

import atexit
import builtins
import contextlib
import functools
import importlib
import importlib.util
import itertools
import os
import re
import sys
import weakref
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from ndbridge.models import files
from ndbridge.models.python import unloading

__path__: list[str] = []  # Which makes this module a package.

_numbers = itertools.count(1)
_folders: dict[str, "Folder"] = {}
"""By the name of their package."""


class Folder:
    """The modules of one loaded model."""

    def __init__(self, path: Path, package: str | None = None) -> None:
        self.path = path
        self.package = package or f"{__name__}.m{next(_numbers)}{_spell(path)}"
        self.builtins = {**vars(builtins), "__import__": self._import, "__model_folder__": self}
        self.script = ""
        """The name of the module that stands for `__main__`."""
        self.main_names: dict[str, Any] = {}
        """What the folder's code has set on `__main__`."""
        self.libraries: set[str] = set()
        """The other modules that its code has imported."""
        self.exit_hooks: list[Callable[[], object]] = []
        self.modules: list[weakref.ref[unloading.Globals]] = []
        self._sources: dict[str, bytes] = {}
        self._is_frozen = False
        self._earlier_path, self._earlier_modules = list(sys.path), set(sys.modules)
        self._stand_ins = {
            "importlib": _stand_in(importlib, import_module=self._import_module),
            "atexit": _stand_in(atexit, register=self._at_exit, unregister=self._not_at_exit),
        }
        if type(main := sys.modules.get("__main__")) is ModuleType:
            main.__class__ = _Main
        stems = {entry.stem for entry in path.iterdir()}
        _folders[self.package] = self
        sys.path_importer_cache.pop(str(path), None)
        for name, module in sys.modules.copy().items():
            if name.partition(".")[0] in stems and not isinstance(module, _Alias):
                spec = getattr(module, "__spec__", None)
                if spec is not None and not _is_library(spec) and self.has(name):
                    sys.modules[name] = _Alias(name, module)

    def load(self, name: str) -> ModuleType:
        """Imports one of the folder's modules."""
        return importlib.import_module(f"{self.package}.{name}")

    def has(self, name: str) -> bool:
        """Tells whether a module, or the package that it is in, is the folder's."""
        path = self.path / name.partition(".")[0]
        if os.path.isfile(f"{path}.py") or (path / "__init__.py").is_file():
            return True
        # A folder of data, such as `onnx`, must not hide the installed package of its name.
        is_builtin = path.name in sys.stdlib_module_names
        return path.is_dir() and not is_builtin and PathFinder.find_spec(path.name) is None

    def source(self, file: str) -> bytes:
        """Returns a module's text, as it was when the model had loaded."""
        if not self._is_frozen or file not in self._sources:
            self._sources[file] = Path(file).read_bytes()
        return self._sources[file]

    def freeze(self) -> None:
        """Reads the code that is yet to be imported, so that no later edit gets into the model."""
        for file in map(str, files.walk(self.path, (".py",))):
            with contextlib.suppress(OSError):
                self.source(file)
        self._is_frozen = True

    def unload(self) -> None:
        """Forgets the folder's modules, and the aliases that no other folder needs."""
        del _folders[self.package]
        self._forget_modules()
        self._forget_added_paths()
        self.main_names.clear()
        self._sources.clear()

    def _forget_modules(self) -> None:
        globals().pop(self.package.rpartition(".")[2], None)
        for name, module in sys.modules.copy().items():
            if f"{name}.".startswith(f"{self.package}."):
                sys.modules.pop(name, None)
            elif isinstance(module, _Alias) and not _owners(name):
                _Alias.remove(module)

    def _forget_added_paths(self) -> None:
        """Undoes the code's own additions to `sys.path`, with the modules that came from there."""
        added = [
            entry
            for entry in set(sys.path) - set(self._earlier_path)
            if Path(os.path.abspath(entry)).is_relative_to(self.path)
        ]
        twins = [other for other in list(_folders.values()) if other.path == self.path]
        for twin in twins:  # Which shares them, and forgets them in its turn.
            twin._earlier_path = [entry for entry in twin._earlier_path if entry not in added]
            twin._earlier_modules &= self._earlier_modules
        if twins or not added:
            return
        places = tuple(os.path.join(os.path.abspath(entry), "") for entry in added)
        origins = {
            name: os.path.abspath(file)
            for name, module in sys.modules.copy().items()
            if type(module) is ModuleType and name not in self._earlier_modules
            if isinstance(file := vars(module).get("__file__"), str)
        }
        found = {name: file for name, file in origins.items() if file.startswith(places)}
        if all(file.endswith(".py") for file in found.values()):  # Native code cannot load twice.
            sys.path[:] = [entry for entry in sys.path if entry not in added]
            for name in found:
                sys.modules.pop(name, None)

    def _at_exit(self, function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
        self.exit_hooks.append(functools.partial(_call, function, args, keywords))
        return function

    def _not_at_exit(self, function: object) -> None:
        hooks: list[Any] = self.exit_hooks
        hooks[:] = [hook for hook in hooks if hook.args[0] != function]

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        # C code, as in `pickle`, passes an empty list, and then looks in `sys.modules` by itself.
        if not level and fromlist != [] and self.has(name):
            module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
            return module if fromlist else sys.modules[f"{self.package}.{name.partition('.')[0]}"]
        module = builtins.__import__(name, globals, locals, fromlist, level)
        if isinstance(module, _Alias):
            return _Alias.target(module)
        self.libraries.add(name)
        is_stood_for = module is importlib or module is atexit
        return self._stand_ins[module.__name__] if is_stood_for else module

    def _import_module(self, name: str, package: str | None = None) -> ModuleType:
        name = importlib.util.resolve_name(name, package)
        return self._import(name, fromlist=["__name__"])


def _stand_in(module: ModuleType, **replaced: Any) -> ModuleType:
    """Returns what a folder's code gets in place of `module`."""
    stand_in = ModuleType(module.__name__)
    vars(stand_in).update(replaced, __getattr__=functools.partial(getattr, module))
    return stand_in


def _call(function: Callable[..., Any], args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    return function(*args, **keywords)


class _Main(ModuleType):
    """`__main__`, in which a folder's running code finds its own classes and functions first."""

    def __getattribute__(self, name: str) -> Any:
        if not name.startswith("__") and (folder := _running_folder()) is not None:
            if name in folder.main_names:
                return folder.main_names[name]
            found = getattr(sys.modules.get(f"{folder.package}.{folder.script}"), name, None)
            if callable(found):
                return found
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("__") and (folder := _running_folder()) is not None:
            folder.main_names[name] = value
        else:
            super().__setattr__(name, value)


class _Alias(ModuleType):
    """Stands for the running folder's module of some name, or else for the application's own."""

    def __init__(self, name: str, outside: ModuleType | None) -> None:
        object.__setattr__(self, "meaning", (name, outside))

    def target(self) -> ModuleType:
        name, outside = object.__getattribute__(self, "meaning")
        running = _running_folder()
        if running is not None and running.has(name):
            return running.load(name)
        if outside is None and "." not in name:
            spec = PathFinder.find_spec(name)
            if spec is not None and spec.loader is not None:
                outside = importlib.util.module_from_spec(spec)
                object.__setattr__(self, "meaning", (name, outside))
                spec.loader.exec_module(outside)
        if outside is not None:
            return outside  # type: ignore[no-any-return]
        # A thread that a library started has no folder's code on its stack.
        if running is None and len(owners := _owners(name)) == 1:
            return owners[0].load(name)
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)

    def remove(self) -> None:
        name, outside = object.__getattribute__(self, "meaning")
        if outside is None:
            sys.modules.pop(name, None)
        else:
            sys.modules[name] = outside

    def __getattribute__(self, attribute: str) -> Any:
        if attribute == "__class__":
            return _Alias
        try:
            target = _Alias.target(self)
        except ModuleNotFoundError as error:
            raise AttributeError(f"{error} to take {attribute} from") from error
        return getattr(target, attribute)

    def __setattr__(self, attribute: str, value: Any) -> None:
        if not isinstance(value, _Alias):
            setattr(_Alias.target(self), attribute, value)


class _Finder:
    """Finds the folders' packages, their modules, and the aliases."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.startswith(f"{__name__}."):
            return _find_in_folder(name, path)
        if path is not None and not isinstance(sys.modules.get(name.partition(".")[0]), _Alias):
            return None
        running = _running_folder()
        if not (running.has(name) if running else _owners(name)):
            return None
        if path is None:
            installed = PathFinder.find_spec(name)
            if name in sys.stdlib_module_names or (installed and _is_library(installed)):
                return None
            if installed and not running:
                return None
        elif not running or not PathFinder.find_spec(f"{running.package}.{name}", path):
            return None
        return ModuleSpec(name, _AliasLoader())  # type: ignore[arg-type]


class _AliasLoader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = _Alias(module.__name__, None)


class _SourceLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, folder: Folder) -> None:
        super().__init__(name, path)
        self._folder = folder

    def get_code(self, fullname: str) -> CodeType:
        """Compiles each time, and so writes no cache into the model's folder."""
        return self.source_to_code(self._folder.source(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._folder.builtins
        self._folder.modules.append(weakref.ref(unloading.Globals(vars(module))))
        super().exec_module(module)


def _find_in_folder(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    spelling = name.removeprefix(f"{__name__}.").partition(".")[0]
    package = f"{__name__}.{spelling}"
    folder = _folders.get(package) or Folder(_whereabouts(spelling), package)
    if name == package:
        root = ModuleSpec(name, None, is_package=True)
        root.submodule_search_locations = [str(folder.path)]
        return root
    spec = PathFinder.find_spec(name, path)
    if spec is not None and spec.origin is not None and spec.origin.endswith(".py"):
        spec.loader = _SourceLoader(name, spec.origin, folder)
    return spec


def _whereabouts(spelling: str) -> Path:
    """A pickle may name a folder that has moved since. The one whose code reads it is meant."""
    path, running = _read_spelling(spelling), _running_folder()
    return path if running is None or path.is_dir() else running.path


def _spell(path: Path) -> str:
    """Returns an identifier's tail, with `__` for a slash and `_2e` for a dot and its like."""
    text = os.fsencode(path.as_posix())
    escaped = re.sub(rb"[^A-Za-z0-9/]", lambda match: b"_%02x" % match[0][0], text)
    return "_" + escaped.replace(b"/", b"__").decode()


def _read_spelling(spelling: str) -> Path:
    escaped = spelling.partition("_")[2].encode()
    text = re.sub(rb"__|_(..)", lambda m: bytes([int(m[1], 16)]) if m[1] else b"/", escaped)
    return Path(os.fsdecode(text))


def _running_folder() -> Folder | None:
    frame: FrameType | None = sys._getframe()
    while frame is not None and "__model_folder__" not in frame.f_builtins:
        frame = frame.f_back
    return None if frame is None else frame.f_builtins["__model_folder__"]


def _owners(name: str) -> list[Folder]:
    return [folder for folder in list(_folders.values()) if folder.has(name)]


def _is_library(spec: ModuleSpec) -> bool:
    """Tells an installed module, which no alias may hide, from one of the application's own."""
    is_standard = spec.name.partition(".")[0] in sys.stdlib_module_names
    return is_standard or not spec.has_location or "-packages" in (spec.origin or "")


# A new list, because another thread may be walking the old one.
sys.meta_path = [_Finder, *sys.meta_path]
