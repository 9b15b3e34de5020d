package org.ndbridge;

import ai.djl.engine.EngineException;

import org.ndbridge.internal.host.OwnEnvironment;

import java.io.File;
import java.util.List;

/** The command that fills the engine's cache ahead of time, so that it can start offline. */
public final class Prepare {

    private static final List<String> FLAGS =
            List.of("--onnx", "--paddle", "--hub", "--torch", "--ocr", "--gpu");

    private static final String USAGE =
            "Usage: org.ndbridge.Prepare [FLAG...] [hf://OWNER/NAME...] [MODEL_FOLDER...]\n"
                    + "Puts into DJL's cache folder all that the engine and these models would"
                    + " download.\n"
                    + "  --onnx    ONNX Runtime, for any Paddle or ONNX model\n"
                    + "  --paddle  that and Paddle itself\n"
                    + "  --hub     the packages of the hub's text models that have an ONNX file\n"
                    + "  --torch   those of any model of the hub\n"
                    + "  --ocr     the packages and the default models of OCR\n"
                    + "  --gpu     the builds for models that are loaded with Device.gpu()";

    private Prepare() {}

    /**
     * Installs the packages, fetches the weights, and prints its progress.
     *
     * @param args any number of {@code hf://} names and model folders, and of the flags {@code
     *     --onnx}, {@code --paddle}, {@code --hub}, {@code --torch}, {@code --ocr} and {@code
     *     --gpu}
     */
    public static void main(String[] args) {
        for (String arg : args) {
            if (!FLAGS.contains(arg) && !arg.startsWith("hf://") && !new File(arg).isDirectory()) {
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
