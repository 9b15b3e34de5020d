"""Imports a model's folder as a package of its own, so that equal module names do not collide."""

import builtins
import importlib
import importlib.machinery
import importlib.util
import itertools
import sys
from collections.abc import Sequence
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

_numbers = itertools.count(1)


class FolderPackage:
    """A private package. In its modules, `import helper` means the folder's `helper` first."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._name = f"ndbridge_model_{next(_numbers)}"
        self.builtins = {**vars(builtins), "__import__": self._import}
        spec = importlib.machinery.ModuleSpec(self._name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[self._name] = importlib.util.module_from_spec(spec)
        sys.path_importer_cache.pop(str(folder), None)
        sys.meta_path = [self, *sys.meta_path]

    def load(self, module: str) -> ModuleType:
        """Imports one of the folder's modules."""
        return importlib.import_module(f"{self._name}.{module}")

    def unload(self) -> None:
        """Forgets the folder's modules."""
        # A new list, because another thread may be walking the old one.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        for name in [name for name in list(sys.modules) if name.partition(".")[0] == self._name]:
            del sys.modules[name]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        """Finds the package's modules, for the import system."""
        if name.partition(".")[0] != self._name:
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is not None and spec.origin is not None and spec.origin.endswith(".py"):
            spec.loader = _Loader(name, spec.origin, self)
        return spec

    def _import(
        self,
        name: str,
        scope: Any = None,
        local: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or not self._has(top):
            return builtins.__import__(name, scope, local, fromlist, level)
        module = builtins.__import__(f"{self._name}.{name}", scope, local, fromlist)
        return module if fromlist else sys.modules[f"{self._name}.{top}"]

    def _has(self, name: str) -> bool:
        path = self._folder / name
        if path.with_suffix(".py").is_file() or (path / "__init__.py").is_file():
            return True
        # A folder of data, such as `onnx`, must not hide the installed package of its name.
        return path.is_dir() and importlib.util.find_spec(name) is None


class _Loader(importlib.machinery.SourceFileLoader):
    def __init__(self, name: str, path: str, package: FolderPackage) -> None:
        super().__init__(name, path)
        self._builtins = package.builtins

    def get_code(self, fullname: str) -> CodeType:
        """Compiles each time, and so writes no cache into the model's folder."""
        return self.source_to_code(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        super().exec_module(module)
