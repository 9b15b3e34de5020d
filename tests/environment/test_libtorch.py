"""Python's torch beside DJL's PyTorch engine. A module of that name stands in for it here."""

import pytest

from support import PYTORCH_JARS, java_command, output_of, run
from support.newcomer import write_model

pytestmark = pytest.mark.slow


@pytest.mark.slow
def test_only_the_models_that_import_torch_move_and_only_beside_that_engine(tmp_path):
    (site := tmp_path / "site").mkdir()
    (site / "torch.py").write_text("MAJOR = 2")
    (site / "wrapper.py").write_text("try:\n    from torch import MAJOR\nexcept:\n    MAJOR = -1")
    indirect = write_model(tmp_path / "indirect", "", "wrapper")
    late = write_model(tmp_path / "late", "", "os", "__name__ and late()")
    with (late / "model.py").open("a") as code:
        code.write("def late():\n    import torch\n    return torch.MAJOR\n")
    plain = write_model(tmp_path / "plain", "", "numpy", "__version__[0]")

    def answers(*classpath):
        command = java_command("PythonModels", indirect, late, plain, classpath=classpath)
        return output_of(run(*command, PYTHONPATH=site)).splitlines()

    assert answers(PYTORCH_JARS) == ["[2, 0]", "[2, 0]", "[2, 1]"]
    assert answers() == ["[2, 1]"] * 3
