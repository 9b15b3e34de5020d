"""Shows the memory counts as the MBean `org.ndbridge:type=Memory`."""

from types import SimpleNamespace
from typing import Any

from ndbridge.array import report

NAME = "org.ndbridge:type=Memory"


def _attributes() -> dict[str, int]:
    return {key.title().replace("_", ""): n for key, n in report.memory_stats().items()}


def register() -> None:
    """Registers the MBean. It is Python's, so it keeps no class loader alive."""
    import jpype

    def management(name: str) -> Any:
        return jpype.JClass(f"javax.management.{name}")

    def get_attribute(name: Any) -> Any:
        if str(name) not in _attributes():
            raise management("AttributeNotFoundException")(name)
        return jpype.JLong(_attributes()[str(name)])

    def get_attributes(names: Any) -> Any:
        found = management("AttributeList")()
        for name in (name for name in names if str(name) in _attributes()):
            found.add(management("Attribute")(name, get_attribute(name)))
        return found

    def get_info() -> Any:
        attribute, operation = management("MBeanAttributeInfo"), management("MBeanOperationInfo")
        counts = [attribute(name, "long", name, True, False, False) for name in _attributes()]
        leaks = operation("leakReport", "What is alive", [], "java.lang.String", operation.INFO)
        return management("MBeanInfo")(NAME, "The engine's memory", counts, None, [leaks], None)

    def set_attribute(attribute: Any) -> None:
        raise management("AttributeNotFoundException")("the counts are read-only")

    methods = {
        "getAttribute": get_attribute,
        "getAttributes": get_attributes,
        "getMBeanInfo": get_info,
        "invoke": lambda *_: report.leak_report(),
        "setAttribute": set_attribute,
        "setAttributes": lambda _: management("AttributeList")(),
    }
    server = jpype.JClass("java.lang.management.ManagementFactory").getPlatformMBeanServer()
    bean = jpype.JProxy("javax.management.DynamicMBean", inst=SimpleNamespace(**methods))
    server.registerMBean(bean, management("ObjectName")(NAME))
