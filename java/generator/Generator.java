import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Writes Java's side of every call from the signatures that Python declares. So a call of an op or
 * a service that does not exist, or with the wrong arguments, fails the build.
 */
public final class Generator {

    private static final String SERVICES = ".services.txt";

    private static Path sources;

    private Generator() {}

    /** Takes the folder of signatures, the folder to write to, and the version of the jar. */
    public static void main(String[] args) throws IOException {
        Path signatures = Path.of(args[0]);
        sources = Path.of(args[1]);
        String version = "public final class Version {\n  public static final String JAR = \"%s\";";
        save("", "Version", String.format(version, args[2]) + "\n  private Version() {}\n}\n");
        Declarations.write(read(signatures.resolve("wire.txt")));
        OpTable ops = new OpTable(read(signatures.resolve("ops.txt")));
        ops.write();
        Forwarders.write(ops);
        try (Stream<Path> files = Files.list(signatures)) {
            for (Path file : files.collect(Collectors.toList())) {
                String name = file.getFileName().toString();
                if (name.endsWith(SERVICES)) {
                    Services.write(name.replace(SERVICES, ""), read(file));
                }
            }
        }
    }

    /** Saves a class in a package under org.ndbridge.internal. */
    static void save(String room, String name, CharSequence body) throws IOException {
        String home = "org.ndbridge.internal" + (room.isEmpty() ? "" : "." + room);
        Path folder = Files.createDirectories(sources.resolve(home.replace('.', '/')));
        String head = "// Written by the build, from java/generator.\npackage " + home + ";\n\n";
        Files.writeString(folder.resolve(name + ".java"), head + body);
    }

    /** Returns a Python name as Java spells it: {@code mat_mul} as {@code matMul}. */
    static String camel(String name) {
        StringBuilder result = new StringBuilder();
        for (String word : name.split("_")) {
            result.append(result.length() == 0 ? word : capital(word));
        }
        return result.toString();
    }

    static String capital(String word) {
        return Character.toUpperCase(word.charAt(0)) + word.substring(1);
    }

    private static List<List<String>> read(Path file) throws IOException {
        return Files.readAllLines(file).stream()
                .filter(line -> !line.startsWith("#"))
                .map(line -> List.of(line.split(" ")))
                .collect(Collectors.toList());
    }
}
