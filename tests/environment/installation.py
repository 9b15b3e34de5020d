"""Newcomers' projects, built outside the checkout against a local repository.

They download Paddle and CPython, so only `make test-installation` runs them.
"""

import shutil
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ndbridge import __version__
from ndbridge.jvm.hosting.classpath import engine_jars
from support import JAVA, ROOT, STAGED, newcomer, output_of, run
from support.index import serving

JAVA = shutil.which(JAVA)
GRADLE = ["sh", ROOT / "scripts" / "gradle", "--quiet"]
EXAMPLE = ROOT / "examples" / "first-prediction"
EMBEDDER = "hf://Xenova/all-MiniLM-L6-v2"
READS_THE_HUB = """
import huggingface_hub, json
file = huggingface_hub.hf_hub_download("distilbert/distilgpt2", "config.json")
size = json.load(open(file))["n_embd"]
"""
DOUBLED, DENSE = "[2.0, 4.0, 6.0, 8.0]\n", "[61.0, 71.0, 81.0]\n"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    option = f"-Dmaven.repo.local={tmp_path_factory.mktemp('maven')}"
    output_of(run(*GRADLE, option, "publishToMavenLocal"))
    return option


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "project")


def build_with_maven(project, *options):
    goals = ["compile", "dependency:copy-dependencies"]
    output_of(run("mvn", "--batch-mode", "--quiet", *options, *goals, cwd=project, timeout=900))
    return [project / "target" / "classes", project / "target" / "dependency" / "*"]


def java(class_path, *arguments, **settings):
    path = ":".join(map(str, class_path))
    return output_of(run(JAVA, "-cp", path, *arguments, timeout=1200, **settings))


def test_maven_with_one_dependency(repository, project, paddle_models, tmp_path):
    path, settings = build_with_maven(project, repository), newcomer.settings(tmp_path)
    assert java(path, "App", project / "model", "python", **settings) == DOUBLED
    assert list(settings["DJL_CACHE_DIR"].glob("*/onnx-*")) == []
    assert java(path, "App", paddle_models / "pdmodel" / "dense", "paddle", **settings) == DENSE
    assert list(settings["DJL_CACHE_DIR"].glob("*/paddle-*")) == []
    ruleless = paddle_models / "json" / "ruleless dense"
    assert java(path, "App", ruleless, "paddle", **settings) == DENSE

    old = newcomer.write_model(tmp_path / "old", "numpy<2", "numpy", "__version__[0]")
    path.append(STAGED / "classes")
    assert java(path, "org.ndbridge.programs.PythonModels", old, **settings) == "[1, 0]\n"


def test_a_prepared_cache_has_what_models_read_from_the_hub(paddle_models, tmp_path):
    path, settings = [*engine_jars(), STAGED / "classes"], newcomer.settings(tmp_path)
    reader = newcomer.write_model(tmp_path / "reader", "huggingface_hub", "os", "sep and size")
    with (reader / "model.py").open("a") as code:
        code.write(READS_THE_HUB)
    # It leaves the engine's client no room, which then downloads in a process of its own.
    old = newcomer.write_model(tmp_path / "old", "click==8.1.7", "click", "__version__[0]")
    proto = newcomer.write_model(
        tmp_path / "proto", "protobuf==3.19.6", "google.protobuf", "__version__[0]"
    )
    dense = paddle_models / "json" / "dense"
    wanted = [EMBEDDER, reader, old, proto, dense]
    java(path, "org.ndbridge.Prepare", *wanted, **settings, HF_HOME=tmp_path / "unused")

    moved = settings["DJL_CACHE_DIR"].rename(tmp_path / "moved")
    (tmp_path / "read-only").mkdir()
    settings.update(DJL_CACHE_DIR=tmp_path / "read-only", HF_HOME=tmp_path / "empty")
    with serving(tmp_path / "nothing") as index:
        settings.update(index.settings(), HF_ENDPOINT=index.url, TMPDIR=tmp_path)
        command = [JAVA, "-Dai.djl.offline=true", "-cp", ":".join(map(str, path))]
        command += ["org.ndbridge.programs.PythonModels", old, proto, reader, EMBEDDER, dense]
        mount = ["--bind", "-o", "ro", moved, settings["DJL_CACHE_DIR"]]
        done = newcomer.in_mount_namespace([mount], command, **settings)
    assert output_of(done).splitlines() == ["[8, 1]", "[3, 0]", "[768, 0]", "384", "loaded"]
    assert index.asked == []


def test_maven_and_uv(repository, project, tmp_path):
    path, settings = build_with_maven(project, repository), newcomer.settings(tmp_path)
    (settings["PATH"] / "uv").symlink_to(Path(sys.executable).with_name("uv"))
    (tmp_path / "uv.toml").touch()
    settings["UV_CONFIG_FILE"] = tmp_path / "uv.toml"
    assert java(path, "App", project / "model", "python", **settings) == DOUBLED
    installers = settings["DJL_CACHE_DIR"].rglob("INSTALLER")
    assert {file.read_text().strip() for file in installers} == {"uv"}


def test_maven_with_no_python_on_path(repository, project, tmp_path):
    path = build_with_maven(project, repository, "-Ppython")
    settings = {**newcomer.settings(tmp_path), "PATH": tmp_path}
    assert java(path, "App", project / "model", "python", **settings) == DOUBLED


def test_gradle_with_no_python_and_an_archive(repository, project, paddle_models, tmp_path):
    output_of(run(*GRADLE, repository, "-p", project, "-Ppython", "installDist", timeout=900))
    path = [project / "build" / "install" / "first-prediction" / "lib" / "*"]
    settings = {**newcomer.settings(tmp_path), "PATH": tmp_path}
    java(path, "org.ndbridge.Prepare", "--onnx", **settings)
    output_of(run("tar", "-cf", tmp_path / "cache.tar", "-C", settings["DJL_CACHE_DIR"], "."))
    shutil.rmtree(settings["DJL_CACHE_DIR"])
    (tmp_path / "cache").mkdir()
    output_of(run("tar", "-xf", tmp_path / "cache.tar", "-C", tmp_path / "cache"))
    settings.update(DJL_CACHE_DIR="cache", DJL_OFFLINE="true", cwd=tmp_path)
    assert java(path, "App", paddle_models / "json" / "dense", "paddle", **settings) == DENSE


def test_the_bundle_has_what_maven_central_requires(tmp_path):
    gpg = ["gpg", "--homedir", tmp_path, "--batch", "--passphrase", ""]
    try:
        output_of(run(*gpg, "--quick-generate-key", "test@example.org", "rsa2048"))
        key = output_of(run(*gpg, "--armor", "--export-secret-keys"))
    finally:
        run("gpgconf", "--homedir", tmp_path, "--kill", "gpg-agent")
    properties = ["projectUrl=https://example.org", "scmUrl=https://example.org/a.git"]
    properties += ["developerName=Test", "developerEmail=test@example.org", f"signingKey={key}"]
    output_of(run(*GRADLE, *(f"-P{item}" for item in properties), "mavenBundle"))
    bundle = shutil.move(ROOT / "build" / "bundle" / f"ndbridge-{__version__}-maven.zip", tmp_path)
    with zipfile.ZipFile(bundle) as files:
        poms = [name for name in files.namelist() if name.endswith(".pom")]
        names = {name.split("/")[2].removeprefix("ndbridge") for name in poms}
        assert names == {"", "-python", "-junit", "-langchain4j", "-spring-ai"}
        for pom in poms:
            for kind in (".pom", ".jar", "-sources.jar", "-javadoc.jar"):
                for proof in ("", ".asc", ".md5", ".sha1"):
                    assert pom.removesuffix(".pom") + kind + proof in files.namelist()
            root = ElementTree.fromstring(files.read(pom))
            for field in "name description url license developer connection".split():
                assert root.find(f".//{{*}}{field}") is not None, (pom, field)
