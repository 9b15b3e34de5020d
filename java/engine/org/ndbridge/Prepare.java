package org.ndbridge;

import ai.djl.engine.EngineException;

import org.ndbridge.internal.host.OwnEnvironment;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The command that fills the engine's cache ahead of time, so that it can start offline. */
public final class Prepare {

    private static final String USAGE =
            "Usage: org.ndbridge.Prepare [--onnx] [--paddle] [MODEL_FOLDER...]\n"
                    + "Installs the engine's Python packages into DJL's cache folder. It adds"
                    + " ONNX Runtime, or that and Paddle, if asked, and what each folder's"
                    + " requirements.txt lists.";

    private Prepare() {}

    /**
     * Installs the packages, and prints its progress.
     *
     * @param args {@code --onnx} for Paddle and ONNX models, {@code --paddle} to include Paddle
     *     itself too, and the folders of any Python models
     */
    public static void main(String[] args) {
        for (String arg : args) {
            if (!List.of("--onnx", "--paddle").contains(arg) && !Files.isDirectory(Path.of(arg))) {
                System.err.println("'" + arg + "' is not a folder.\n" + USAGE);
                System.exit(2);
            }
        }
        try {
            String python = new OwnEnvironment().prepare(List.of(args), System.out::println);
            System.out.println("Ready: " + python);
        } catch (EngineException e) {
            System.err.println(e.getMessage());
            System.exit(1);
        }
    }
}
