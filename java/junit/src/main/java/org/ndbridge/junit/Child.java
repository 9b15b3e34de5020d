package org.ndbridge.junit;

import org.ndbridge.junit.Scratch.Item;

import java.io.IOException;
import java.io.InputStream;
import java.io.NotSerializableException;
import java.io.ObjectOutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import java.util.function.Function;

/** The inside of a child JVM. It runs one task, and writes down what became of it. */
final class Child {

    static final String TASK = "ndbridge.junit.task";
    static final String DEADLINE = "ndbridge.junit.deadline";

    private static final long PYTHON_STACKS_MILLIS = 500;
    private static final long WATCH_MILLIS = 50;

    private static Scratch scratch;

    private Child() {}

    /**
     * Gives the task's name to a runner, which returns what the task threw, or null. Then exits.
     */
    static void serve(String[] args, Function<String, Throwable> runner) throws IOException {
        scratch = new Scratch(Path.of(args[0]));
        Properties properties = new Properties();
        try (InputStream in = Files.newInputStream(scratch.path(Item.PROPERTIES))) {
            properties.load(in);
        }
        String task = (String) properties.remove(TASK);
        long deadline = Long.parseLong((String) properties.remove(DEADLINE));
        properties.forEach(System.getProperties()::putIfAbsent);

        Runtime.getRuntime().addShutdownHook(new Thread(() -> write(Item.EXITED, "")));
        Thread watchdog = new Thread(() -> watch(deadline), "ndbridge-junit watchdog");
        watchdog.setDaemon(true);
        watchdog.start();

        writeResult(runner.apply(task));
        System.exit(0);
    }

    /** Notes that the set-up is over, so that a crash from now on is the task's own. */
    static void noteStarted() {
        write(Item.STARTED, "");
    }

    static boolean hasStarted() {
        return scratch.has(Item.STARTED);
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
