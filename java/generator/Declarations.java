import ai.djl.ndarray.types.DataType;

import java.io.IOException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Writes what the numbers of dtypes, sparse formats and errors stand for. */
final class Declarations {

    private Declarations() {}

    static void write(List<List<String>> lines) throws IOException {
        List<String> dtypes = rest(lines.get(0));
        List<String> djl =
                Stream.of(DataType.values()).map(Enum::name).collect(Collectors.toList());
        if (!dtypes.equals(djl)) {
            throw new IllegalStateException("Python has the dtypes " + dtypes + ", DJL " + djl);
        }
        StringBuilder source = new StringBuilder("import ai.djl.ndarray.types.*;\n\n");
        source.append("final class Declarations {\n")
                .append("  static final DataType[] DATA_TYPES = DataType.values();\n")
                .append("  static final SparseFormat[] FORMATS = {SparseFormat.")
                .append(String.join(", SparseFormat.", rest(lines.get(1))))
                .append("};\n  static RuntimeException exception(int kind, String message,")
                .append(" Throwable traceback) {\n    switch (kind) {\n");
        for (int kind = 0; kind + 2 < lines.size(); kind++) {
            List<String> chain = rest(lines.get(kind + 2));
            String thrown = "traceback";
            for (int i = chain.size() - 1; i >= 0; i--) {
                thrown = String.format("new %s(message).initCause(%s)", chain.get(i), thrown);
            }
            source.append(
                    String.format("      case %d: return (RuntimeException) %s;%n", kind, thrown));
        }
        source.append("      default: throw new AssertionError(kind);\n    }\n  }\n}\n");
        Generator.save("call", "Declarations", source);
    }

    private static List<String> rest(List<String> line) {
        return line.subList(1, line.size());
    }
}
