package org.ndbridge.internal.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import ai.djl.engine.EngineException;
import ai.djl.util.Utils;

import org.ndbridge.host.Host;
import org.ndbridge.internal.Version;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.function.Consumer;

/** Finds Python and starts it, unless Python started this JVM or another class loader did it. */
public final class Interpreter {

    /** A string literal is one object in the whole JVM, so every class loader shares this lock. */
    private static final Object LOCK = "org.ndbridge.start";

    private static final String ADVICE =
            "\nRun that Python with '-m ndbridge doctor' to check the set-up.";

    /** Leaves the reason for a failure where the native library looks for it. */
    private static final String BOOTSTRAP =
            "try:\n"
                    + "    import ndbridge.environment.start\n"
                    + "    ndbridge.environment.start.join(bytes(%s).decode())\n"
                    + "    import ndbridge.jvm.hosting.embedded\n"
                    + "    ndbridge.jvm.hosting.embedded.join()\n"
                    + "except BaseException:\n"
                    + "    import os, traceback\n"
                    + "    os.putenv('NDBRIDGE_START_FAILURE', traceback.format_exc())\n";

    /** DJL also takes this setting from a system property, which Python's workers cannot see. */
    private static final String OFFLINE = "import os; os.environ['DJL_OFFLINE'] = 'true'\n";

    /** Host holds this weakly, so it lives as long as this class loader and no longer. */
    private static final Consumer<String[]> LOG = Interpreter::log;

    private Interpreter() {}

    /** Returns once Python can be called. */
    public static void connect() {
        synchronized (LOCK) {
            if (!isHostDefined() || Host.version == null) {
                // No array op minds an interrupt, so neither may the start that the first one
                // brings.
                boolean wasInterrupted = Thread.interrupted();
                try {
                    start();
                } finally {
                    if (wasInterrupted) {
                        Thread.currentThread().interrupt();
                    }
                }
            }
        }
        checkVersion(Host.version);
        if (ClassPath.has("ai/djl/pytorch/engine/PtEngineProvider")) {
            // Python's libtorch.py reads this, and cannot look into this class loader itself.
            System.setProperty("org.ndbridge.internal.hasPyTorchEngine", "true");
        }
        Host.log = new WeakReference<>(LOG);
    }

    private static void start() {
        Installation python = Installation.find();
        checkVersion(python.version);
        if (!isHostDefined()) {
            System.load(python.nativeLibrary);
        }
        // JMX is slow to start, and can do so while Python does.
        Detached.call(ManagementFactory.class, "getPlatformMBeanServer");
        String bootstrap = String.format(BOOTSTRAP, numbersOf(OwnEnvironment.folder().toString()));
        String failure =
                Host.startPython(
                        python.libpython.getBytes(UTF_8),
                        python.executable.getBytes(UTF_8),
                        (Utils.isOfflineMode() ? OFFLINE + bootstrap : bootstrap).getBytes(UTF_8));
        if (failure != null) {
            throw new EngineException(
                    "Cannot start " + python.executable + ": " + failure + ADVICE);
        }
    }

    /** Returns a Python list of the text's bytes, in which nothing can be taken for code. */
    private static String numbersOf(String text) {
        byte[] bytes = text.getBytes(UTF_8);
        int[] numbers = new int[bytes.length];
        for (int i = 0; i < bytes.length; i++) {
            numbers[i] = Byte.toUnsignedInt(bytes[i]);
        }
        return Arrays.toString(numbers);
    }

    private static void checkVersion(String wheel) {
        if (!Version.JAR.equals(wheel)) {
            throw new EngineException(
                    String.format(
                            "The ndbridge jar is version %s, but the Python package is version %s."
                                    + " Use the jar that 'ndbridge classpath' prints, or install"
                                    + " the matching package.",
                            Version.JAR, wheel));
        }
    }

    private static boolean isHostDefined() {
        try {
            return Class.forName("org.ndbridge.host.Host", false, null) != null;
        } catch (ClassNotFoundException e) {
            return false;
        }
    }

    private static void log(String[] record) {
        Logger logger = LoggerFactory.getLogger(record[1]);
        switch (record[0]) {
            case "error":
                logger.error(record[2]);
                break;
            case "warn":
                logger.warn(record[2]);
                break;
            case "info":
                logger.info(record[2]);
                break;
            default:
                logger.debug(record[2]);
                break;
        }
    }
}
