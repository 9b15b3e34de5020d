"""Prints docs/ops.md from the op table."""

import inspect

import ndbridge
from ndbridge.ops import dispatch, rules
from ndbridge.ops.derived import Derived
from ndbridge.ops.table import Tensor
from ndbridge.ops.table.factories import Factories

HEAD = """# Op reference

<!-- Made from the op table by `make docs`. -->

Java has each op under the name of its DJL method, and `NDManager.invoke` takes either spelling.
A view shares the memory of its first array. [Arrays](arrays.md) tells how dtypes are promoted.

| Dtype rule | The result's dtype |
|---|---|"""


def row(op: dispatch.Op, is_factory: bool) -> str:
    parameters = [p.replace(annotation=p.empty) for p in op.signature.parameters.values()]
    signature = inspect.Signature(parameters if is_factory else parameters[1:])
    forms = [d.name for d in dispatch.ops.values() if getattr(d, "base", None) is op]
    text = " ".join(op.doc.split())
    text += f" Also {', '.join(f'`{name}`' for name in forms)}." if forms else ""
    traits = "" if is_factory else f" {op.rule.name} | {'yes' if op.view else ''} |"
    return f"| `{op.name}{signature}` |{traits} {text} |"


def main() -> None:
    ndbridge.NDManager()
    print(HEAD)
    for rule in vars(rules).values():
        if isinstance(rule, rules.Rule):
            print(f"| {rule.name} | {rule.meaning} |")
    print("\nA form that ends in `i` works in place. One that starts with `r` swaps its operands.")
    for group in [Factories, *reversed(Tensor.__mro__[1:-2])]:
        is_factory = group is Factories
        print(f"\n## {group.__name__.removesuffix('Ops')}\n\n{inspect.getdoc(group)}\n")
        print("| Op | |\n|---|---|" if is_factory else "| Op | Dtype | View | |\n|---|---|---|---|")
        for name in vars(group):
            op = dispatch.ops.get(name)
            if op and not isinstance(op, Derived) and not name.startswith("_"):
                print(row(op, is_factory))


if __name__ == "__main__":
    main()
