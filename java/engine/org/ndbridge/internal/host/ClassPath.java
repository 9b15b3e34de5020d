package org.ndbridge.internal.host;

import ai.djl.engine.Engine;
import ai.djl.engine.EngineException;
import ai.djl.paddlepaddle.engine.PpEngine;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Modifier;
import java.util.Properties;

/** What the other jars of the application mean for this engine. It loads none of the engine. */
public final class ClassPath {

    private static final int OLDEST_DJL = 27;

    /** From this DJL on, the old model zoo breaks as it loads, and takes every Criteria with it. */
    private static final int FIRST_DJL_WITHOUT_OLD_ZOO = 34;

    private ClassPath() {}

    /** Throws what to change, where the engine would otherwise fail to link. */
    public static void check() {
        if (isDjlBefore(OLDEST_DJL)) {
            throw new EngineException(
                    String.format(
                            "ndbridge needs DJL 0.%d or later, but the class path has %s. Raise the"
                                    + " version of ai.djl:api, or of ai.djl:bom.",
                            OLDEST_DJL, djlVersion()));
        }
        if (!Modifier.isAbstract(PpEngine.class.getModifiers())) {
            throw replaced("paddlepaddle-engine");
        }
    }

    static void checkZoo() {
        if (has("ai/djl/paddlepaddle/zoo/PpModelZoo") && !isDjlBefore(FIRST_DJL_WITHOUT_OLD_ZOO)) {
            throw replaced("paddlepaddle-model-zoo");
        }
    }

    /**
     * Returns the rank of {@code NDBridge}, where the lowest is DJL's default engine.
     *
     * <p>The engine in DJL's tokenizers jar has rank 4, and TensorFlow's has 3. No number lies
     * between, so we take 3 only where TensorFlow is absent.
     */
    public static int rank() {
        boolean hasTokenizers = has("ai/djl/engine/rust/RsEngineProvider");
        return hasTokenizers && !has("ai/djl/tensorflow/engine/TfEngineProvider") ? 3 : 5;
    }

    /** Tells whether djl-serving's own engine, whose name is {@code Python}, is present. */
    public static boolean hasServingEngine() {
        return has("ai/djl/python/engine/PyEngineProvider");
    }

    private static EngineException replaced(String artifact) {
        return new EngineException(
                "Remove the dependency ai.djl.paddlepaddle:"
                        + artifact
                        + " from the class path: ndbridge has its classes, and replaces it.");
    }

    static boolean has(String type) {
        return ClassPath.class.getResource("/" + type + ".class") != null;
    }

    private static boolean isDjlBefore(int minor) {
        String[] numbers = djlVersion().split("\\.");
        return "0".equals(numbers[0]) && Integer.parseInt(numbers[1]) < minor;
    }

    /** {@code Engine.getDjlVersion} would give the application's own version in a shaded jar. */
    private static String djlVersion() {
        Properties properties = new Properties();
        try (InputStream in = Engine.class.getResourceAsStream("api.properties")) {
            if (in != null) {
                properties.load(in);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return properties.getProperty("djl_version", "0.19.0 or earlier").strip();
    }
}
