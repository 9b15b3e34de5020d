"""Python models as a Java program uses them, through DJL's own API, in the shared JVM."""

import contextlib
import textwrap
from pathlib import Path

import jpype
import pytest

PACKAGES = "java.lang java.util java.util.stream ai.djl.modality ai.djl.modality.cv ai.djl.ndarray"


@pytest.fixture(scope="module", params=[0, 1], ids=["in process", "in a worker"])
def workers(request):
    return request.param


@pytest.fixture(scope="module")
def serve(java, tmp_path_factory):
    """Gives a function that writes a folder and loads it by a Criteria without a translator."""

    def serve(source, types=("Object", "Object"), files=(), arguments=(), **options):
        folder = source if isinstance(source, Path) else tmp_path_factory.mktemp("model")
        written = {} if isinstance(source, Path) else {"model.py": source, **dict(files)}
        for name, text in written.items():
            (folder / name).parent.mkdir(exist_ok=True)
            data = text if isinstance(text, bytes) else textwrap.dedent(text).encode()
            (folder / name).write_bytes(data)
        criteria = java("ai.djl.repository.zoo.Criteria").builder().setTypes(*map(_class, types))
        criteria.optModelPath(java("java.nio.file.Path").of(str(folder)))
        options = {"runtime": "python", "engine": "NDBridge", **options}
        criteria.optEngine(options.pop("engine"))
        for key, value in options.items():
            if value is not None:
                criteria.optOption(key, str(value))
        for key, value in dict(arguments).items():
            criteria.optArgument(key, value)
        return models.enter_context(criteria.build().loadModel())

    with contextlib.ExitStack() as models:
        yield serve


@pytest.fixture(scope="session")
def typed(java):
    """Gives a function that makes a predictor of a loaded model, for another type of result."""

    def typed(model, output, input="Object"):
        factory = java("org.ndbridge.PythonTranslatorFactory")()
        return model.newPredictor(factory.newInstance(_class(input), _class(output), model, {}))

    return typed


@pytest.fixture(scope="session")
def types(java, tmp_path_factory):
    """Gives the classes of Types.java, by name."""
    folder = tmp_path_factory.mktemp("types")
    api = java("ai.djl.Model").class_.getProtectionDomain().getCodeSource().getLocation().toURI()
    arguments = (
        "-cp",
        java("java.io.File")(api),
        "-d",
        folder,
        Path(__file__).with_name("Types.java"),
    )
    compiler = java("javax.tools.ToolProvider").getSystemJavaCompiler()
    assert compiler.run(None, None, None, *map(str, arguments)) == 0
    loader = java("java.net.URLClassLoader")(
        [java("java.net.URL")(f"{folder.as_uri()}/")], java("ai.djl.Model").class_.getClassLoader()
    )
    return lambda name: loader.loadClass(f"Types${name}")


@pytest.fixture(scope="session")
def request_of(java):
    """Gives a function that makes a DJL Input."""

    def request_of(data=None, content_type=None, **parts):
        made = java("ai.djl.modality.Input")()
        if content_type:
            made.addProperty("Content-Type", content_type)
        if data is not None:
            made.add(data)
        for key, part in parts.items():
            made.add(key, part)
        return made

    return request_of


def _class(name):
    if not isinstance(name, str):
        return name
    if name.endswith("[]"):
        element = getattr(jpype, f"J{name.rstrip('[]').title()}")
        return jpype.JArray(element, name.count("[")).class_
    for package in PACKAGES.split():
        with contextlib.suppress(TypeError):
            return jpype.JClass(f"{package}.{name}").class_
    raise LookupError(name)
