package org.ndbridge.internal.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import ai.djl.engine.EngineException;

import org.ndbridge.host.Host;
import org.ndbridge.internal.Version;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import java.io.IOException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;

/** Finds Python and starts it, unless Python started this JVM or another class loader did it. */
public final class Interpreter {

    /** A string literal is one object in the whole JVM, so every class loader shares this lock. */
    private static final Object LOCK = "org.ndbridge.start";

    private static final String ADVICE = "\nRun 'python -m ndbridge doctor' to check the set-up.";

    /** Runs probe.py without importing the package, and so without the cost of NumPy. */
    private static final String PROBE =
            "import importlib.util as u, os, sys\n"
                + "sys.path = [entry for entry in sys.path if entry]\n"
                + "spec = u.find_spec('ndbridge')\n"
                + "if not (spec and spec.origin): sys.exit('ndbridge is not installed in it.')\n"
                + "__file__ = os.path.join(os.path.dirname(spec.origin), 'jvm/hosting/probe.py')\n"
                + "exec(open(__file__, 'rb').read())";

    /** Leaves the reason for a failure where the native library looks for it. */
    private static final String BOOTSTRAP =
            "try:\n"
                    + "    import ndbridge.jvm.hosting.embedded\n"
                    + "    ndbridge.jvm.hosting.embedded.join()\n"
                    + "except BaseException:\n"
                    + "    import os, traceback\n"
                    + "    os.putenv('NDBRIDGE_START_FAILURE', traceback.format_exc())\n";

    /** Host holds this weakly, so it lives as long as this class loader and no longer. */
    private static final Consumer<String[]> LOG = Interpreter::log;

    private Interpreter() {}

    /** Returns once Python can be called. */
    public static void connect() {
        synchronized (LOCK) {
            if (!isHostDefined() || Host.channels == null) {
                start();
            }
        }
        checkVersion(Host.version);
        Host.log = new WeakReference<>(LOG);
    }

    private static void start() {
        String python = choosePython();
        String[] found = probe(python);
        checkVersion(found[0]);
        if (!isHostDefined()) {
            System.load(found[1]);
        }
        // JMX is slow to start, and can do so while Python does.
        apart(ManagementFactory.class, "getPlatformMBeanServer");
        String failure =
                Host.startPython(
                        found[2].getBytes(UTF_8),
                        found[3].getBytes(UTF_8),
                        BOOTSTRAP.getBytes(UTF_8));
        if (failure != null) {
            throw new EngineException("Cannot start " + python + ": " + failure + ADVICE);
        }
    }

    private static String choosePython() {
        String venv = System.getenv("VIRTUAL_ENV");
        String[] choices = {
            System.getProperty("ndbridge.python"),
            System.getenv("NDBRIDGE_PYTHON"),
            venv == null || venv.isEmpty() ? null : Path.of(venv, "bin", "python").toString()
        };
        for (String choice : choices) {
            if (choice != null && !choice.isEmpty()) {
                return choice;
            }
        }
        return "python3";
    }

    /** Returns the package's version, its native library, libpython and the executable. */
    private static String[] probe(String python) {
        String output;
        try {
            ProcessBuilder command = new ProcessBuilder(python, "-X", "utf8", "-c", PROBE);
            Process process =
                    (Process)
                            apart(ProcessBuilder.class, "start", command.redirectErrorStream(true))
                                    .get();
            process.getOutputStream().close();
            output = new String(process.getInputStream().readAllBytes(), UTF_8);
        } catch (IOException | ExecutionException e) {
            throw new EngineException(
                    "Cannot run Python as '"
                            + python
                            + "'. Name one that has ndbridge with -Dndbridge.python or"
                            + " NDBRIDGE_PYTHON.",
                    e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new EngineException("Interrupted while starting Python", e);
        }
        // The fields lie between NULs, whatever else the interpreter prints as it starts.
        String[] fields = output.split("\0", -1);
        if (fields.length != 6) {
            throw new EngineException(
                    "Cannot use the Python '"
                            + python
                            + "': "
                            + output.strip()
                            + " Mend that, or name another with -Dndbridge.python or"
                            + " NDBRIDGE_PYTHON.");
        }
        return new String[] {fields[1], fields[2], fields[3], fields[4]};
    }

    /**
     * Calls a method of the JDK on another thread, with none of our classes on its stack. A thread
     * that the method starts would inherit our context, and keep this class loader alive.
     */
    private static Future<?> apart(Class<?> owner, String name, Object... receiver) {
        ForkJoinPool pool = new ForkJoinPool(1);
        try {
            MethodHandle method = MethodHandles.publicLookup().unreflect(owner.getMethod(name));
            MethodHandle bound = MethodHandles.insertArguments(method, 0, receiver);
            Callable<?> call = MethodHandleProxies.asInterfaceInstance(Callable.class, bound);
            FutureTask<?> task = new FutureTask<>(call);
            pool.execute(task);
            return task;
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        } finally {
            pool.shutdown();
        }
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
