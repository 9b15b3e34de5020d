package org.ndbridge.internal.model;

import ai.djl.Model;
import ai.djl.nn.Block;
import ai.djl.nn.BlockFactory;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Knows a folder that was downloaded from the hub.
 *
 * <p>Unless it is given a block factory, DJL's loader looks for one in a folder's jars and classes,
 * and so runs them. This is the factory that it is given, which makes no block.
 */
public final class HubFolders implements BlockFactory {

    private static final long serialVersionUID = 1L;

    /** Called by DJL's loader. */
    public HubFolders() {}

    @Override
    public Block newBlock(Model model, Path folder, Map<String, ?> arguments) {
        return null;
    }

    /** Python has the last word. Saying yes in vain only offers a factory that is not needed. */
    static boolean mayBeOne(Path folder) {
        return Files.isRegularFile(folder.resolve("config.json"))
                || Files.isRegularFile(folder.resolve("modules.json"));
    }

    /** Keeps DJL from the folder's own classes, unless the caller has named a block factory. */
    static void guard(Path folder, Map<String, Object> arguments) throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            if (files.anyMatch(file -> file.getFileName().toString().matches(".*\\.jar|classes"))) {
                arguments.putIfAbsent("blockFactory", HubFolders.class.getName());
            }
        }
    }
}
