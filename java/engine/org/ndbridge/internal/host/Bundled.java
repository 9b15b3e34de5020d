package org.ndbridge.internal.host;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import ai.djl.util.Utils;

import java.io.ByteArrayInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.net.JarURLConnection;
import java.net.URL;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Collections;
import java.util.Optional;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/**
 * Unpacks what the class path carries into the cache, once. A folder appears whole or not at all.
 */
final class Bundled {

    private interface Filler {
        void fill(Path folder) throws IOException;
    }

    private Bundled() {}

    /** Returns the folder that has the Python package, with the native libraries in it. */
    static Path ndbridge(Path cache) throws IOException {
        byte[] zip;
        try (InputStream in = Bundled.class.getResourceAsStream("package.zip")) {
            if (in == null) {
                throw new FileNotFoundException("package.zip has been taken out of ndbridge's jar");
            }
            zip = in.readAllBytes();
        }
        CRC32 checksum = new CRC32();
        checksum.update(zip);
        return create(
                cache.resolve("package-" + Long.toHexString(checksum.getValue())),
                folder -> {
                    ZipInputStream in = new ZipInputStream(new ByteArrayInputStream(zip));
                    for (ZipEntry e = in.getNextEntry(); e != null; e = in.getNextEntry()) {
                        if (!e.isDirectory()) {
                            write(in, folder.resolve(e.getName()));
                        }
                    }
                });
    }

    /** Returns the executable of the CPython that {@code ndbridge-python} depends on, if any. */
    static Optional<Path> cpython(Path cache) throws IOException {
        String root = "org/bytedeco/cpython/" + bytedecoPlatform() + "/";
        String executable = Installation.IS_WINDOWS ? "python.exe" : "bin/python3";
        URL url = Bundled.class.getResource("/" + root + executable);
        if (url == null || !(url.openConnection() instanceof JarURLConnection)) {
            return Optional.empty();
        }
        JarURLConnection connection = (JarURLConnection) url.openConnection();
        String name = "cpython-" + Long.toHexString(connection.getJarEntry().getCrc());
        Filler filler =
                folder -> {
                    extract(connection.getJarFile(), root, folder);
                    folder.resolve(executable).toFile().setExecutable(true, false);
                    copyLibffiToModules(folder);
                };
        return Optional.of(create(cache.resolve(name), filler).resolve(executable));
    }

    private static String bytedecoPlatform() {
        String system = System.getProperty("os.name").startsWith("Mac") ? "macosx" : "linux";
        String processor = System.getProperty("os.arch");
        return (Installation.IS_WINDOWS ? "windows-" : system + "-")
                + processor.replace("amd64", "x86_64").replace("aarch64", "arm64");
    }

    private static void extract(JarFile jar, String root, Path folder) throws IOException {
        for (ZipEntry entry : Collections.list(jar.entries())) {
            if (entry.getName().startsWith(root) && !entry.isDirectory()) {
                try (InputStream in = jar.getInputStream(entry)) {
                    write(in, folder.resolve(entry.getName().substring(root.length())));
                }
            }
        }
    }

    /** The build for Linux keeps libffi where ctypes does not look, and small images have none. */
    private static void copyLibffiToModules(Path python) throws IOException {
        Path libffi = python.resolve("libffi.so.8");
        if (Files.exists(libffi)) {
            try (Stream<Path> found = Files.find(python, 3, (p, a) -> p.endsWith("lib-dynload"))) {
                Files.copy(libffi, found.findAny().orElseThrow().resolve(libffi.getFileName()));
            }
        }
    }

    private static void write(InputStream in, Path file) throws IOException {
        Files.createDirectories(file.getParent());
        Files.copy(in, file, StandardCopyOption.REPLACE_EXISTING);
    }

    private static Path create(Path folder, Filler filler) throws IOException {
        if (Files.isDirectory(folder)) {
            return folder;
        }
        Files.createDirectories(folder.getParent());
        Path partial = Path.of(folder + ".partial");
        try (FileChannel lock = FileChannel.open(Path.of(folder + ".lock"), CREATE, WRITE)) {
            lock.lock();
            try {
                if (!Files.isDirectory(folder)) {
                    Utils.deleteQuietly(partial); // What a killed process left.
                    filler.fill(partial);
                    Files.move(partial, folder, StandardCopyOption.ATOMIC_MOVE);
                }
            } finally {
                Utils.deleteQuietly(partial);
            }
        }
        return folder;
    }
}
