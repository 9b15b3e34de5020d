package org.ndbridge.internal.model;

import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** Knows a folder of OCR's models by its names, as `files.py` does, which has the last word. */
final class OcrFolders {

    private OcrFolders() {}

    static boolean areBothIn(List<Path> files) {
        return has(files, "det") && has(files, "rec");
    }

    private static boolean has(List<Path> files, String part) {
        Pattern word = Pattern.compile("(?i)(?<![a-z0-9])" + part + "(?![a-z0-9])");
        return files.stream().anyMatch(file -> word.matcher(file.getFileName().toString()).find());
    }
}
