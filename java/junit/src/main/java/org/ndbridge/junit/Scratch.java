package org.ndbridge.junit;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Locale;
import java.util.stream.Stream;

/** The folder through which a JVM and its child talk. Files outlive a crash, and pipes fill up. */
final class Scratch implements AutoCloseable {

    /** The files in the folder. */
    enum Item {
        CLASS_PATH,
        PROPERTIES,
        OUTPUT,
        /** Exists once the test's own method has been entered. */
        STARTED,
        /** The test's serialized exception, or null if it passed. */
        RESULT,
        /** Exists once {@code System.exit} was called, whose status may look like a signal's. */
        EXITED,
        CRASH_LOG,
        /** The native frames of an abort, for which the JVM writes no log. */
        ABORT_FRAMES,
        JAVA_STACKS,
        PYTHON_STACKS
    }

    final Path folder;

    Scratch(Path folder) {
        this.folder = folder;
    }

    static Scratch create() throws IOException {
        return new Scratch(Files.createTempDirectory("ndbridge-junit"));
    }

    Path path(Item item) {
        return folder.resolve(item.name().toLowerCase(Locale.ROOT));
    }

    boolean has(Item item) {
        return Files.exists(path(item));
    }

    /** Returns a file's text, which is empty if it was never written. */
    String read(Item item) throws IOException {
        return has(item) ? new String(Files.readAllBytes(path(item)), StandardCharsets.UTF_8) : "";
    }

    @Override
    public void close() throws IOException {
        try (Stream<Path> files = Files.walk(folder)) {
            for (Path file : files.sorted(Comparator.reverseOrder()).toArray(Path[]::new)) {
                Files.delete(file);
            }
        }
    }
}
