import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Writes the class of one module of services: a method for each, and a class for each record. */
final class Services {

    private static final Map<String, String> BOXES =
            Map.of("long", "Long", "double", "Double", "boolean", "Boolean");

    private Services() {}

    static void write(String module, List<List<String>> lines) throws IOException {
        String name = Generator.capital(Generator.camel(module)) + "Services";
        StringBuilder source = new StringBuilder();
        source.append("import ai.djl.ndarray.NDArray;\nimport ai.djl.ndarray.types.*;\n")
                .append("import java.nio.ByteBuffer;\nimport java.util.*;\n\n")
                .append(String.format("public final class %1$s {%n  private %1$s() {}%n", name));
        for (List<String> line : lines) {
            source.append(line.get(0).equals("record") ? resultClass(line) : method(module, line));
        }
        Generator.save("call", name, source + "}\n");
    }

    private static String method(String module, List<String> line) {
        List<String> parameters = new ArrayList<>();
        List<String> arguments = new ArrayList<>();
        for (String field : line.subList(4, line.size())) {
            String name = Generator.camel(field.split(":")[0]);
            parameters.add(type(field.split(":")[1], true) + " " + name);
            arguments.add(name);
        }
        String result = line.get(3);
        String op = "OP_" + line.get(1);
        String call = String.format("%s.call(new Object[] {%s})", op, String.join(", ", arguments));
        return String.format(
                "  private static final Op %s = new Op(\"%s\", \"%s\", %b);%n"
                        + "  public static %s %s(%s) {%n    %s;%n  }%n",
                op,
                module,
                line.get(1),
                line.get(2).equals("deep"),
                type(result, false),
                Generator.camel(line.get(1)),
                String.join(", ", parameters),
                result.equals("void") ? call : "return " + convert(result, call, 0));
    }

    private static String resultClass(List<String> line) {
        StringBuilder fields = new StringBuilder();
        StringBuilder reads = new StringBuilder();
        for (int i = 2; i < line.size(); i++) {
            String name = Generator.camel(line.get(i).split(":")[0]);
            String word = line.get(i).split(":")[1];
            String value = convert(word, "items.get(" + (i - 2) + ")", 0);
            fields.append(String.format("    public final %s %s;%n", type(word, false), name));
            reads.append(String.format("      this.%s = %s;%n", name, value));
        }
        return String.format(
                "  public static final class %1$s {%n%2$s    %1$s(List<?> items) {%n%3$s    }%n "
                        + " }%n",
                line.get(1), fields, reads);
    }

    /** Returns the Java type for a word such as {@code list<optional<long>>}. */
    private static String type(String word, boolean isArgument) {
        String wildcard = isArgument ? "? extends " : "";
        switch (outer(word)) {
            case "array":
                return isArgument ? "NDArray" : "Handle";
            case "optional":
                return boxed(inner(word), isArgument);
            case "list":
                return "List<" + wildcard + boxed(inner(word), isArgument) + ">";
            case "map":
                return "Map<String, " + wildcard + boxed(inner(word), isArgument) + ">";
            case "record":
                return inner(word);
            default:
                return word;
        }
    }

    private static String boxed(String word, boolean isArgument) {
        return BOXES.getOrDefault(word, type(word, isArgument));
    }

    /** Returns an expression that gives a decoded value its declared type. */
    private static String convert(String word, String value, int depth) {
        switch (outer(word)) {
            case "optional":
            case "list":
            case "map":
                String item = "x" + depth;
                String each = convert(inner(word), item, depth + 1);
                return String.format("Decoder.%s(%s, %s -> %s)", outer(word), value, item, each);
            case "record":
                return String.format("new %s((List<?>) %s)", inner(word), value);
            case "Remote":
                return "new Remote((Long) " + value + ")";
            case "Shape":
                return "Decoder.shape(" + value + ")";
            case "long[]":
                return "Decoder.longs(" + value + ")";
            case "Object":
                return value;
            default:
                return "(" + boxed(word, false) + ") " + value;
        }
    }

    private static String outer(String word) {
        return word.split("<")[0];
    }

    private static String inner(String word) {
        return word.substring(word.indexOf('<') + 1, word.length() - 1);
    }
}
