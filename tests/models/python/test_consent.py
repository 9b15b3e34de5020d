"""A folder's code runs only when the caller asks. None of the folder's files can."""

import functools
import http.server
import json
import shutil
import threading

import numpy as np
import pytest

import ndbridge
from support import STAGED, java_command, output_of, run

pytestmark = pytest.mark.slow

MODEL = """
import pathlib
pathlib.Path({witness!r}).touch()

def load(model_dir, options):
    return lambda x: x * 2
"""
ASKS = ["option.runtime=python", "engine=Python", "engine=Python\noption.runtime = python "]
PROGRAM = """
import ai.djl.engine.*;
import ai.djl.ndarray.*;
import ai.djl.repository.zoo.*;

public class Load {
    public static void main(String[] args) {
        for (String line : args) {
            String[] words = line.split(" ");
            var criteria = Criteria.builder().setTypes(NDList.class, NDList.class);
            criteria.optModelUrls(words[0]);
            if (words[1].equals("engine")) criteria.optEngine("Python");
            if (words[1].equals("option")) criteria.optOption("runtime", "python");
            try (var model = criteria.build().loadModel()) {
                System.out.println("loads");
            } catch (Exception e) {
                System.out.println(e.getClass().getSimpleName());
            }
        }
    }
}
"""


@pytest.fixture
def witness(tmp_path):
    return tmp_path / "it ran"


@pytest.fixture
def folder(tmp_path, witness):
    (tmp_path / "net").mkdir()
    (tmp_path / "net" / "model.py").write_text(MODEL.format(witness=str(witness)))
    return tmp_path / "net"


@pytest.fixture
def criteria(java):
    def criteria(folder):
        arrays = java("ai.djl.ndarray.NDList")
        builder = java("ai.djl.repository.zoo.Criteria").builder().setTypes(arrays, arrays)
        return builder.optModelPath(folder)

    return criteria


@pytest.mark.parametrize("asks", ASKS)
def test_a_paddle_model_loads_and_the_code_beside_it_does_not_run(
    folder, witness, paddle_models, asks
):
    shutil.copytree(paddle_models / "json" / "dense", folder, dirs_exist_ok=True)
    (folder / "serving.properties").write_text(asks)
    with ndbridge.load_model(folder) as model:
        assert model.predict(np.ones((1, 4), "f4")).shape == (1, 3)
    assert not witness.exists()


@pytest.mark.parametrize("asks", ASKS)
@pytest.mark.parametrize("packed", [False, True])
def test_the_error_gives_the_change_and_that_works(java, folder, witness, asks, packed):
    (folder / "serving.properties").write_text(asks)
    path = shutil.make_archive(folder, "zip", folder.parent, "net") if packed else folder
    with pytest.raises(FileNotFoundError, match=r'add optOption\("runtime", "python"\)'):
        ndbridge.load_model(path)
    assert not witness.exists()
    for asked in {"options": {"runtime": "python"}}, {"engine": "Python"}:
        with ndbridge.load_model(path, **asked) as model:
            assert model.predict(np.ones(1)).tolist() == [2]


def test_a_folder_cannot_choose_the_engine_python(java, criteria, folder, witness):
    (folder / "serving.properties").write_text("engine=Python")
    with pytest.raises(java("java.io.FileNotFoundException"), match="cannot ask"):
        criteria(folder).build().loadModel()
    assert not witness.exists()


def test_a_caller_without_a_criteria_can_ask(java, folder, witness):
    (folder / "serving.properties").write_text(ASKS[-1])
    with java("ai.djl.Model").newInstance("net", "NDBridge") as model:
        with pytest.raises(java("java.io.FileNotFoundException")):
            model.load(folder)
        assert not witness.exists()
        model.load(folder, None, java("java.util.HashMap")({"runtime": "python"}))
    witness.unlink()
    with java("ai.djl.Model").newInstance("net", "Python") as model:
        model.load(folder)
    assert witness.exists()


def zoo_of(folder, **asks):
    """Returns a DJL model zoo whose one artifact is `folder`."""
    zoo = folder.with_name(f"zoo-{'-'.join(asks)}")
    home = zoo / "model" / "undefined" / "example" / zoo.name
    home.mkdir(parents=True)
    shutil.make_archive(home / "net", "zip", folder)
    files = {"model": {"uri": "net.zip", "name": "", "size": 0}}
    metadata = {"metadataVersion": "0.2", "application": "undefined", "groupId": "example"}
    artifact = {"version": "1", "name": "net", "files": files, **asks}
    metadata |= {"artifactId": zoo.name, "artifacts": [artifact]}
    (home / "metadata.json").write_text(json.dumps(metadata))
    return zoo


@pytest.mark.parametrize("version", ["0.27.0", "0.36.0"])  # 0.40 downloads nothing from loopback.
def test_downloads_and_zoos(folder, witness, tmp_path, version):
    zoos = [
        zoo_of(folder, options={"runtime": "python"}),
        zoo_of(folder, arguments={"engine": "Python"}),
    ]
    for number, asks in enumerate(ASKS):
        (folder / "serving.properties").write_text(asks)
        shutil.make_archive(tmp_path / str(number), "zip", folder)
    (tmp_path / "Load.java").write_text(PROGRAM)

    api = STAGED / "djl" / f"api-{version}.jar"

    def outcomes(*lines):
        command = java_command(tmp_path / "Load.java", *lines, classpath=[api])
        return output_of(run(*command, DJL_CACHE_DIR=tmp_path / "cache")).split()

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        web = [f"http://127.0.0.1:{server.server_port}/{number}.zip" for number in range(3)]
        known = [*web, *(zoo.as_uri() for zoo in zoos)]
        # In capitals it is a scheme that the engine does not stand in front of, as s3 is.
        other = [url.replace("http", "HTTP") for url in web]
        try:
            unasked = outcomes(*(f"{url} unasked" for url in known + other))
            assert not witness.exists()
            lines = [f"{url} {way}" for url in known for way in ("option", "engine")]
            asked = outcomes(*lines, f"{other[0]} engine", f"{other[1]} option")
        finally:
            server.shutdown()
    assert unasked == ["FileNotFoundException"] * 5 + ["IllegalArgumentException"] * 3
    assert asked == ["loads"] * 12


def test_a_repository_on_the_web_keeps_its_address(java):
    """A model's place in the cache depends on it."""
    url = "http://127.0.0.1:1/models/?a=%20b"
    assert str(java("ai.djl.repository.Repository").newInstance("web", url).getBaseUri()) == url


def test_djl_servings_own_engine_keeps_its_name(tmp_path):
    """A stand-in under the real provider's name, which comes after ours on the class path."""
    source = tmp_path / "PyEngineProvider.java"
    source.write_text("""
        package ai.djl.python.engine;
        import ai.djl.engine.*;
        public class PyEngineProvider implements EngineProvider {
            public String getEngineName() { return "Python"; }
            public int getEngineRank() { return 10; }
            public Engine getEngine() { System.out.print("theirs"); return null; }
            public static void main(String[] args) { Engine.getEngine("Python"); }
        }
    """)
    services = tmp_path / "META-INF" / "services"
    services.mkdir(parents=True)
    (services / "ai.djl.engine.EngineProvider").write_text("ai.djl.python.engine.PyEngineProvider")
    java, _, path, _ = java_command("")
    output_of(run(f"{java}c", "-cp", path, "-d", tmp_path, source))
    done = run(java, "-cp", f"{path}:{tmp_path}", "ai.djl.python.engine.PyEngineProvider")
    assert output_of(done) == "theirs"
