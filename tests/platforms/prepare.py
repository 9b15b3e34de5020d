"""Makes what suite.py reads, in build/platforms. The files serve every platform."""

import os
import shutil
import subprocess

import paddle

from ndbridge.jvm.hosting.classpath import engine_jars
from support import ROOT, models, pages

TARGET = ROOT / "build" / "platforms"

shutil.rmtree(TARGET, ignore_errors=True)
shutil.copytree(models.fetch_ocr(), TARGET / "ocr")

row_sums = paddle.nn.Linear(2, 1, paddle.nn.initializer.Constant(1), bias_attr=False)
paddle.jit.save(row_sums, str(TARGET / "sums" / "inference"), [paddle.static.InputSpec([-1, 2])])

javac = ["javac", "--release", "11", "-cp", os.pathsep.join(engine_jars())]
sources = [ROOT / "tests/platforms/Checks.java", ROOT / "examples/ocr/ReadPage.java"]
subprocess.run([*javac, "-d", TARGET / "classes", *sources], check=True)

page = pages.notice()
page.image.save(TARGET / "page.png")
(TARGET / "page.txt").write_text(page.text, "utf-8")
