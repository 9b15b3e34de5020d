package org.ndbridge.junit;

import org.ndbridge.junit.Scratch.Item;

import java.io.IOException;
import java.io.ObjectInputStream;
import java.nio.file.Files;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** How a child JVM ended, and what it left. */
final class Ending {

    private static final int TAIL_CHARACTERS = 6000;

    /** Java reports a signal as the status 128 and its number. These are the same on each Unix. */
    private static final Map<Integer, String> SIGNALS =
            Map.of(132, "SIGILL", 134, "SIGABRT", 136, "SIGFPE", 137, "SIGKILL", 139, "SIGSEGV");

    private static final Pattern LOGGED_SIGNAL =
            Pattern.compile("(?m)^#\\s+((?:SIG|EXCEPTION_)[A-Z_]+) ");
    private static final Pattern LOGGED_FRAMES =
            Pattern.compile("(?m)^(?:# Problematic frame:\\R(.*)|Native frames:.*((?:\\R.+)*))");
    private static final Pattern USEFUL_LINES =
            Pattern.compile(
                    "(?m)^(?:#  (?:SIG|EXCEPTION_|Internal|fatal).*|# Problematic frame:\\R.*"
                            + "|(?:Native|Java) frames:.*(?:\\R(?!.*org.junit.platform).+){0,24}"
                            + "|siginfo:.*)");

    private final int status;
    private final boolean hung;
    private final Scratch scratch;

    Ending(int status, boolean hung, Scratch scratch) {
        this.status = status;
        this.hung = hung;
        this.scratch = scratch;
    }

    /** Tells whether the task came to its end, and the JVM then exited as it should. */
    boolean finished() {
        return !hung && status == 0 && scratch.has(Item.RESULT);
    }

    boolean hadStarted() {
        return scratch.has(Item.STARTED);
    }

    boolean hung() {
        return hung;
    }

    boolean crashed() {
        // Windows reports an exception by a negative status.
        boolean signalled = (status > 128 || status < 0) && !scratch.has(Item.EXITED);
        return !hung && (signalled || scratch.has(Item.CRASH_LOG));
    }

    /** Returns what a finished task threw, or null. */
    Throwable thrown() throws IOException, ClassNotFoundException {
        try (ObjectInputStream in =
                new ObjectInputStream(Files.newInputStream(scratch.path(Item.RESULT)))) {
            return (Throwable) in.readObject();
        }
    }

    String output() throws IOException {
        return scratch.read(Item.OUTPUT).split("#\\R# A fatal error", 2)[0];
    }

    /** Returns the name of what crashed the JVM, such as SIGSEGV. */
    String signal() throws IOException {
        String log = scratch.read(Item.CRASH_LOG);
        Matcher logged = LOGGED_SIGNAL.matcher(log);
        if (logged.find()) {
            return logged.group(1);
        }
        return log.isEmpty()
                ? SIGNALS.getOrDefault(status, "status " + status)
                : "a fatal JVM error";
    }

    /** Returns the native stack of the thread that crashed, with a line for each frame. */
    String nativeFrames() throws IOException {
        if (!scratch.has(Item.CRASH_LOG)) {
            return scratch.read(Item.ABORT_FRAMES);
        }
        return LOGGED_FRAMES
                .matcher(scratch.read(Item.CRASH_LOG))
                .results()
                .map(found -> found.group(found.group(1) == null ? 2 : 1))
                .collect(Collectors.joining("\n"));
    }

    String describe() throws IOException {
        String log = scratch.read(Item.CRASH_LOG);
        String output = output();
        String excerpt =
                USEFUL_LINES
                        .matcher(log)
                        .results()
                        .map(MatchResult::group)
                        .collect(Collectors.joining("\n"));
        return "The JVM "
                + cause()
                + '.'
                + section("JVM crash log", excerpt)
                + section("Native frames", log.isEmpty() ? nativeFrames() : "")
                + section("Java stacks", scratch.read(Item.JAVA_STACKS))
                + section("Python stacks", scratch.read(Item.PYTHON_STACKS))
                + section(
                        "Output", output.substring(Math.max(0, output.length() - TAIL_CHARACTERS)));
    }

    private String cause() throws IOException {
        if (hung) {
            return "hung, and was stopped at its time limit";
        }
        return crashed() ? "crashed with " + signal() : "exited with status " + status;
    }

    private static String section(String title, String text) {
        return text.isBlank() ? "" : "\n\n--- " + title + " ---\n" + text.strip();
    }
}
