package org.ndbridge.junit;

import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherConfig;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.ndbridge.junit.Scratch.Item;

import java.io.IOException;
import java.io.InputStream;
import java.io.NotSerializableException;
import java.io.ObjectOutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;

/** The main class of a child JVM. It runs one test, and writes down what became of it. */
final class ChildMain {

    static final String TEST_ID = "ndbridge.junit.test";
    static final String DEADLINE = "ndbridge.junit.deadline";

    private static final long PYTHON_STACKS_MILLIS = 500;
    private static final long WATCH_MILLIS = 50;

    private static Scratch scratch;
    private static String testId;

    private ChildMain() {}

    public static void main(String[] args) throws IOException {
        scratch = new Scratch(Path.of(args[0]));
        Properties properties = new Properties();
        try (InputStream in = Files.newInputStream(scratch.path(Item.PROPERTIES))) {
            properties.load(in);
        }
        testId = (String) properties.remove(TEST_ID);
        long deadline = Long.parseLong((String) properties.remove(DEADLINE));
        properties.forEach(System.getProperties()::putIfAbsent);

        Runtime.getRuntime().addShutdownHook(new Thread(() -> write(Item.EXITED, "")));
        Thread watchdog = new Thread(() -> watch(deadline), "ndbridge-junit watchdog");
        watchdog.setDaemon(true);
        watchdog.start();

        writeResult(runTest());
        System.exit(0);
    }

    static boolean isRunning(String id) {
        return id.equals(testId);
    }

    static void noteTestStarted() {
        write(Item.STARTED, "");
    }

    /** Returns what the test or its class threw first, or null. */
    private static Throwable runTest() {
        List<Throwable> thrown = new ArrayList<>();
        TestExecutionListener listener =
                new TestExecutionListener() {
                    @Override
                    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
                        result.getThrowable().ifPresent(thrown::add);
                    }
                };
        // The parent's listeners report the test.
        LauncherConfig config =
                LauncherConfig.builder().enableTestExecutionListenerAutoRegistration(false).build();
        LauncherFactory.create(config)
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(DiscoverySelectors.selectUniqueId(testId))
                                .configurationParameter(
                                        "junit.jupiter.execution.parallel.enabled", "false")
                                .build(),
                        listener);
        if (thrown.isEmpty() && !scratch.has(Item.STARTED)) {
            return new AssertionError("The fresh JVM did not run " + testId);
        }
        return thrown.isEmpty() ? null : thrown.get(0);
    }

    private static void writeResult(Throwable thrown) throws IOException {
        try (ObjectOutputStream out =
                new ObjectOutputStream(Files.newOutputStream(scratch.path(Item.RESULT)))) {
            out.writeObject(thrown);
        } catch (NotSerializableException e) {
            thrown.printStackTrace();
            AssertionError plain = new AssertionError(thrown.toString());
            plain.setStackTrace(thrown.getStackTrace());
            writeResult(plain);
        }
    }

    /**
     * Writes every thread's stack at a crash or at the deadline, and halts at the deadline, even if
     * the parent has died. A crash log has the stack of one thread only, which may be one that the
     * test was waiting for. The other threads run on while that log is written.
     */
    private static void watch(long deadline) {
        try {
            while (System.currentTimeMillis() < deadline && !scratch.has(Item.CRASH_LOG)) {
                Thread.sleep(WATCH_MILLIS);
            }
            writeStacks();
            Thread.sleep(Math.max(0, deadline - System.currentTimeMillis()) + PYTHON_STACKS_MILLIS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
            Runtime.getRuntime().halt(1);
        }
    }

    private static void writeStacks() {
        StringBuilder stacks = new StringBuilder();
        Thread.getAllStackTraces().entrySet().stream()
                .filter(e -> e.getValue().length > 0 && e.getKey() != Thread.currentThread())
                .sorted((a, b) -> Boolean.compare(a.getKey().isDaemon(), b.getKey().isDaemon()))
                .forEach(e -> describe(e.getKey(), e.getValue(), stacks));
        write(Item.JAVA_STACKS, stacks.toString());
    }

    private static void describe(Thread thread, StackTraceElement[] frames, StringBuilder out) {
        out.append('"').append(thread.getName()).append("\" ").append(thread.getState());
        for (StackTraceElement frame : frames) {
            if (frame.getClassName().startsWith("org.junit.platform.")) {
                break;
            }
            out.append("\n    at ").append(frame);
        }
        out.append('\n');
    }

    private static void write(Item item, String text) {
        try {
            Files.writeString(scratch.path(item), text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
