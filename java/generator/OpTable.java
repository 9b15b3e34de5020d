import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Python's op table, and the class Ops: a method for each op and each count of arguments. */
final class OpTable {

    /** One op. A parameter reads {@code name:role}, and ends in {@code =} if it is optional. */
    static final class Row {

        final String name;
        final boolean deep;
        final boolean writes;
        final boolean view;
        final List<String> parameters;

        Row(List<String> line) {
            name = line.get(1);
            deep = line.get(2).equals("deep");
            writes = line.get(3).equals("writes");
            view = line.get(3).equals("view");
            parameters = line.subList(4, line.size());
        }

        /** Returns "array", "arrays" or "value". */
        String role(int at) {
            return parameters.get(at).split("[:=]")[1];
        }

        boolean takes(int count) {
            long required = parameters.stream().filter(p -> !p.endsWith("=")).count();
            return required <= count && count <= parameters.size();
        }
    }

    /** By the name in Ops. */
    final Map<String, Row> rows = new TreeMap<>();

    OpTable(List<List<String>> lines) {
        for (List<String> line : lines) {
            String name = line.get(1);
            rows.put((name.startsWith("_") ? "_" : "") + Generator.camel(name), new Row(line));
        }
    }

    void write() throws IOException {
        StringBuilder source = new StringBuilder("public final class Ops {\n  private Ops() {}\n");
        rows.forEach((method, row) -> source.append(methods(method, row)));
        Generator.save("call", "Ops", source + "}\n");
    }

    private static String methods(String method, Row row) {
        String source =
                String.format(
                        "  private static final Op %s = new Op(\"ops\", \"%s\", %b);%n",
                        method, row.name, row.deep);
        List<String> parameters = new ArrayList<>();
        List<String> arguments = new ArrayList<>();
        for (int count = 0; count <= row.parameters.size(); count++) {
            if (row.takes(count)) {
                source +=
                        String.format(
                                "  public static %1$s %2$s(%3$s) { %4$s%2$s.call(new Object[]"
                                        + " {%5$s}); }%n",
                                row.writes ? "void" : "Object",
                                method,
                                String.join(", ", parameters),
                                row.writes ? "" : "return ",
                                String.join(", ", arguments));
            }
            parameters.add("Object a" + count);
            arguments.add("a" + count);
        }
        return source;
    }
}
