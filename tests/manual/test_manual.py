"""Each block of code in the README and the manual is run: in an example, in a test, or here."""

import functools
import os
import re
import shlex
import shutil
import sys
import textwrap

import numpy as np
import pytest

from ndbridge import __version__, cli
from support import ROOT, java_command, output_of, run

pytestmark = pytest.mark.slow

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
ARTIFACTS = ["junit", "langchain4j", "spring-ai"]
RUN_BY_CI = ["examples", "tests", "java/test", *(f"java/{x}/src/test" for x in ARTIFACTS)]
# The files that a block may be quoted from. Text is a message that a test expects.
QUOTED_FROM = {"java": "*.java", "python": "*.py", "text": "*.py", "xml": "pom.xml"}
SHELLS = ("sh", "bat")
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#]*)(?:#([^)]+))?\)")
PRINTED = re.compile(r"^ *(?:print|System\.out\.println)\(.*\);? +(?:#|//) (.+)", re.MULTILINE)
PATH = re.compile(r"(?<![\w/.-])(?:bridge|examples|java|scripts|tests)/[\w/.-]*\w")

CLUSTER = "examples/cluster.py::test_every_row_arrives_once_though_an_executor_is_killed"
# Commands that build, install or take long. Each is known by some of its words, and has the test
# that takes the same steps in a scratch folder.
COMMANDS = {
    "make demo": "examples/test_examples.py::test_java_and_python_see_the_same_cat",
    "resnet/classify.py": "examples/test_examples.py::test_java_and_python_see_the_same_cat",
    "ndbridge ocr": "models/ocr/test_command.py::test_json_and_boxes_of_each_file",
    "examples/tickets/": "examples/test_examples.py::test_tickets_are_triaged_from_java",
    "examples/train/": "examples/test_examples.py::test_training_reaches_95_percent_on_digits",
    "examples/fine-tune/": (
        "gradients/test_fine_tuning.py::test_the_example_raises_the_accuracy_on_unseen_pictures"
    ),
    "pip install": (
        "jvm/hosting/test_process.py::test_a_wheel_built_from_the_sdist_runs_outside_the_checkout"
    ),
    "ndbridge doctor": (
        "jvm/hosting/test_process.py::test_doctor_passes_here_and_names_a_missing_java"
    ),
    "publishToMavenLocal": "examples/test_hosts.py::test_spring_boot_serves_and_stops_gracefully",
    "examples/spring-boot": "examples/test_hosts.py::test_spring_boot_serves_and_stops_gracefully",
    "examples/spark job": CLUSTER,
    "EMBEDDER=": CLUSTER,
    "tar -czf": CLUSTER,
    "spark-submit": CLUSTER,
    "' Similarity ": "examples/test_examples.py::test_sentence_embeddings_from_java",
    "org.ndbridge.Prepare": (
        "environment/test_environment.py::test_a_prepared_cache_works_moved_read_only_and_offline"
    ),
    "org.ndbridge.Cache": (
        "environment/test_environment.py::test_a_prepared_cache_works_moved_read_only_and_offline"
    ),
    "mvn compile": "environment/installation.py::test_maven_with_one_dependency",
    "App model python": "environment/installation.py::test_maven_with_one_dependency",
    "ndbridge audit": (
        "testing/test_audit.py::test_a_finding_becomes_a_test_that_needs_only_junit_and_the_engine"
    ),
    "ndbridge run": "manual/test_manual.py::test_ndbridge_run_works_as_written",
}
NEED_NO_TEST = ("export ", "cd ", "make test")

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages):
    found = BLOCK.findall(page.read_text("utf-8"))
    return [textwrap.dedent(code) for _, language, code in found if language in languages]


def commands(page):
    lines = "".join(blocks(page, *SHELLS)).replace("\\\n", "").splitlines()
    return [line.partition(" # ")[0].strip() for line in lines]


def lines_of(code):
    return "".join(f"\n{line.strip()}" for line in code.splitlines() if line.strip()) + "\n"


@functools.cache
def sources(language):
    paths = [path for top in RUN_BY_CI for path in (ROOT / top).rglob(QUOTED_FROM[language])]
    own = [path for path in paths if "build" not in path.relative_to(ROOT).parts]
    return [lines_of(path.read_text("utf-8").replace("\\'", "'")) for path in own]


def unquoted_blocks(page, language):
    """Returns the blocks that no example or test has line for line, indentation aside."""
    form = str.strip if language == "text" else lines_of
    return [x for x in blocks(page, language) if not any(form(x) in s for s in sources(language))]


@every_page
def test_each_block_is_in_a_language_that_is_checked(page):
    languages = {language for _, language, _ in BLOCK.findall(page.read_text("utf-8"))}
    assert languages <= {*QUOTED_FROM, *SHELLS}


@every_page
def test_java_xml_and_messages_come_from_an_example_or_a_test(page):
    assert [x for kind in ("java", "xml", "text") for x in unquoted_blocks(page, kind)] == []


@every_page
def test_python_is_quoted_or_runs_in_an_empty_folder(page, tmp_path):
    program = "\n\n".join(unquoted_blocks(page, "python"))
    script, folder = tmp_path / "test_page.py", tmp_path / "empty"
    script.write_text(program, "utf-8")
    folder.mkdir()
    if program:
        runner = ["-m", "pytest"] if re.search(r"^def test_", program, re.MULTILINE) else []
        printed = output_of(run(sys.executable, *runner, script, cwd=folder)).splitlines()
        assert [line for line in PRINTED.findall(program) if line not in printed] == []


def test_the_java_excerpts_print_what_their_comments_say(tmp_path):
    program = ROOT / "tests" / "manual" / "Excerpts.java"
    (tmp_path / "my_ops.py").write_text(blocks(DOCS / "adding-an-op.md", "python")[0], "utf-8")
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    done = run(*java_command(program), PYTHONPATH=path, NDBRIDGE_IMPORTS="my_ops")
    assert output_of(done).splitlines() == PRINTED.findall(program.read_text("utf-8"))


def test_the_python_models_stream_and_keep_a_session(java, tmp_path):
    def answers(source, input_type, output_type, *inputs):
        folder = tmp_path / output_type
        folder.mkdir()
        (folder / "model.py").write_text(source, "utf-8")
        criteria = java("ai.djl.repository.zoo.Criteria").builder().optEngine("NDBridge")
        criteria.optModelPath(folder).optOption("runtime", "python")
        criteria = criteria.setTypes(java(input_type), java(output_type)).build()
        with criteria.loadModel() as model, model.newPredictor() as predictor:
            return [str(predictor.predict(java(input_type)(x))) for x in inputs]

    words, tally = unquoted_blocks(DOCS / "python-models.md", "python")
    assert answers(words, "java.lang.String", "java.util.List", "one by one") == ["[one, by, one]"]
    assert answers(tally, "java.lang.Long", "java.lang.Long", 1, 2, 3) == ["1", "3", "6"]


@pytest.mark.usefixtures("java")
def test_ndbridge_run_works_as_written(paddle_models, tmp_path, monkeypatch):
    shutil.copytree(paddle_models / "json" / "dense", tmp_path / "my-model")
    np.save(tmp_path / "input.npy", np.ones((1, 4), "f4"))
    monkeypatch.chdir(tmp_path)
    found = [line for page in PAGES for line in commands(page) if "ndbridge run" in line]
    assert {cli.main(shlex.split(line)[1:]) for line in found} == {0}


@every_page
def test_each_command_has_a_test(page):
    lines = [line for line in commands(page) if not line.startswith(NEED_NO_TEST)]
    assert [line for line in lines if not any(words in line for words in COMMANDS)] == []


@pytest.mark.parametrize("words", COMMANDS)
def test_each_listed_command_is_in_the_manual_and_its_test_exists(words):
    file, name = COMMANDS[words].split("::")
    assert any(words in line for page in PAGES for line in commands(page))
    assert f"\ndef {name}(" in (ROOT / "tests" / file).read_text("utf-8")


@every_page
def test_the_files_targets_and_versions_that_it_names_exist(page):
    text = page.read_text("utf-8")
    paths = [path for path in PATH.findall(text) if "/build/" not in path]
    assert [path for path in paths if not (ROOT / path).exists()] == []
    makefiles = "\n".join(x.read_text("utf-8") for x in [ROOT / "Makefile", *ROOT.glob("make/*")])
    targets = " ".join(re.findall(r"(?m)^\.PHONY:(.*)", makefiles)).split()
    named = re.findall(r"`make ([\w-]+)", text)
    named += [line.split()[1] for line in commands(page) if line.startswith("make ")]
    assert set(named) <= set(targets)
    assert set(re.findall(r"org\.ndbridge:[\w-]+:([\d.]*\d)", text)) <= {__version__}


@every_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for name, anchor in LINK.findall(prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings]
