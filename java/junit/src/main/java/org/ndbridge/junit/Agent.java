package org.ndbridge.junit;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Optional;

/** The native library that guards a JVM's direct buffers, and logs the frames of an abort. */
final class Agent {

    private Agent() {}

    /**
     * Copies the library into a folder. There is none on some platforms, or it may not run there.
     */
    static Optional<Path> unpack(Path folder) throws IOException {
        String name = System.mapLibraryName("ndbridge");
        try (InputStream in =
                Agent.class.getResourceAsStream("native/" + platform() + '/' + name)) {
            if (in == null) {
                return Optional.empty();
            }
            Path library = folder.resolve(name);
            Files.copy(in, library);
            boolean mayRun = library.toFile().setExecutable(true) && Files.isExecutable(library);
            return mayRun ? Optional.of(library) : Optional.empty();
        }
    }

    private static String platform() {
        String system = System.getProperty("os.name").toLowerCase(Locale.ROOT).split(" ")[0];
        String machine = System.getProperty("os.arch");
        return system.replace("mac", "macos") + '-' + machine.replace("amd64", "x86_64");
    }
}
