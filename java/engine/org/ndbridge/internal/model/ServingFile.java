package org.ndbridge.internal.model;

import ai.djl.util.Utils;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Properties;
import java.util.PropertyResourceBundle;
import java.util.ResourceBundle;

/**
 * A folder's serving.properties, in UTF-8 or in Latin-1, the older standard of such files.
 *
 * <p>DJL's loader reads it before any engine is asked, and fails on Latin-1. So the loader is given
 * a stand-in for the folder, in which it finds no such file. Only this engine knows what that
 * stands for. Any other fails on it, with a path that says why.
 */
final class ServingFile {

    private static final String NAME = "serving.properties";
    private static final String STAND_IN = NAME + " is not in UTF-8";
    private static final String HIDDEN = "only the engine NDBridge loads hf URLs";
    private static final byte[] MARK = "\uFEFF".getBytes(StandardCharsets.UTF_8);

    private ServingFile() {}

    /** Returns the settings of the model at {@code location}, which may be none. */
    static Properties read(Path location) throws IOException {
        Properties properties = new Properties();
        Path file = folderOf(location).resolve(NAME);
        if (Files.isRegularFile(file)) {
            byte[] bytes = Files.readAllBytes(file);
            int start = Arrays.equals(Arrays.copyOf(bytes, MARK.length), MARK) ? MARK.length : 0;
            ResourceBundle settings =
                    new PropertyResourceBundle(
                            new ByteArrayInputStream(bytes, start, bytes.length - start));
            settings.keySet().forEach(key -> properties.put(key, settings.getString(key)));
        }
        return properties;
    }

    /** Returns the folder in which DJL looks for the file. */
    static Path folderOf(Path location) {
        Path path = location.toAbsolutePath();
        return Utils.getNestedModelDir(Files.isRegularFile(path) ? path.getParent() : path);
    }

    /** Returns {@code location} if DJL's loader can read its file, and else a stand-in. */
    static Path forLoader(Path location) throws IOException {
        Path file = folderOf(location).resolve(NAME);
        try {
            if (Files.isRegularFile(file)) {
                Files.readString(file);
            }
            return location;
        } catch (CharacterCodingException e) {
            return location.resolve(STAND_IN);
        }
    }

    /** Returns a stand-in for a folder of the hub, of whose files the loader is to read none. */
    static Path hidden(Path folder) {
        return folder.resolve(HIDDEN);
    }

    /** Returns what a stand-in stands for, and any other path as it is. */
    static Path behind(Path path) {
        String name = String.valueOf(path.getFileName());
        return STAND_IN.equals(name) || HIDDEN.equals(name) ? path.getParent() : path;
    }
}
