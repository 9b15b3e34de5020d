"""Small ONNX models, from ONNX's own text form."""

import onnx
import onnx.parser


def save(path, graph, *, opset=19, external=None, **weights):
    """Writes the model to `path`, and its weights to the file `external` beside it, if given."""
    header = f'<ir_version: 9, opset_import: ["" : {opset}, "ai.onnx.ml" : 3]>'
    model = onnx.parser.parse_model(f"{header} model {graph}")
    model.graph.initializer.extend(onnx.numpy_helper.from_array(x, n) for n, x in weights.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path, save_as_external_data=bool(external), location=external)
    return path
