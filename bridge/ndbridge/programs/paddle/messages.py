"""The protobuf messages of a .pdmodel and of a parameter file, as far as they are read here."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# Each field's number, name and type. A star marks a repeated one.
_FIELDS = {
    "Program": "1 blocks Block*",
    "Block": "3 vars Variable*, 4 ops Op*",
    "Variable": "1 name string, 2 type Type, 3 persistable bool",
    "Type": "1 kind int32, 3 tensor LodTensor, 4 array LodTensor",
    "LodTensor": "1 tensor Tensor, 2 lod_level int32",
    "Tensor": "1 data_type int32, 2 dims int64*",
    "Op": "1 inputs Slot*, 2 outputs Slot*, 3 type string, 4 attrs Attribute*",
    "Slot": "1 name string, 2 variables string*",
    "Attribute": "1 name string, 2 type int32, 3 i int32, 4 f float, 5 s bytes, 6 ints int32*, "
    "7 floats float*, 8 strings bytes*, 10 b bool, 11 bools bool*, 12 block int32, 13 l int64, "
    "14 blocks int32*, 15 longs int64*, 16 doubles double*, 17 variable string, "
    "18 variables string*, 19 double double, 20 scalar Scalar, 21 scalars Scalar*",
    "Scalar": "1 type int32, 2 b bool, 3 i int64, 4 r double",
}


def _classes() -> dict[str, Any]:
    """Uses a pool of its own, so that Paddle's messages can be in the process too."""
    file = descriptor_pb2.FileDescriptorProto(name="pdmodel.proto")
    field = descriptor_pb2.FieldDescriptorProto
    for message, fields in _FIELDS.items():
        added = file.message_type.add(name=message)
        for number, name, kind in map(str.split, fields.split(",")):
            label = field.LABEL_REPEATED if kind.endswith("*") else field.LABEL_OPTIONAL
            each, kind = (
                added.field.add(name=name, number=int(number), label=label),
                kind.strip("*"),
            )
            if kind in _FIELDS:
                each.type, each.type_name = field.TYPE_MESSAGE, kind
            else:
                each.type = getattr(field, f"TYPE_{kind.upper()}")
    return dict(message_factory.GetMessages([file], descriptor_pool.DescriptorPool()))


_CLASSES = _classes()
ProgramMessage, TensorMessage = _CLASSES["Program"], _CLASSES["Tensor"]
