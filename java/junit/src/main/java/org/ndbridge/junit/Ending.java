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

/** How a child JVM ended, and what that means for its test. */
final class Ending {

    private static final int TAIL_CHARACTERS = 6000;

    /** Java reports a signal as the status 128 and its number. These are the same on each Unix. */
    private static final Map<Integer, String> SIGNALS =
            Map.of(132, "SIGILL", 134, "SIGABRT", 136, "SIGFPE", 137, "SIGKILL", 139, "SIGSEGV");

    private static final Pattern LOGGED_SIGNAL =
            Pattern.compile("(?m)^#\\s+((?:SIG|EXCEPTION_)[A-Z_]+) ");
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

    /** Returns if the test passed, and else throws what JUnit should report. */
    void judge(boolean shouldCrash) throws Throwable {
        if (shouldCrash && crashed() && scratch.has(Item.STARTED)) {
            return;
        }
        if (hung || status != 0 || !scratch.has(Item.RESULT)) {
            throw new AssertionError(describe());
        }
        System.out.print(scratch.read(Item.OUTPUT));
        try (ObjectInputStream in =
                new ObjectInputStream(Files.newInputStream(scratch.path(Item.RESULT)))) {
            Throwable thrown = (Throwable) in.readObject();
            if (thrown != null) {
                throw thrown;
            }
        }
        if (shouldCrash) {
            throw new AssertionError("The test was expected to crash, but it survived.");
        }
    }

    private boolean crashed() {
        // Windows reports an exception by a negative status.
        boolean signalled = (status > 128 || status < 0) && !scratch.has(Item.EXITED);
        return !hung && (signalled || scratch.has(Item.CRASH_LOG));
    }

    private String describe() throws IOException {
        String log = scratch.read(Item.CRASH_LOG);
        String output = scratch.read(Item.OUTPUT).split("#\\R# A fatal error", 2)[0];
        String excerpt =
                USEFUL_LINES
                        .matcher(log)
                        .results()
                        .map(MatchResult::group)
                        .collect(Collectors.joining("\n"));
        return "The JVM "
                + cause(log)
                + '.'
                + section("JVM crash log", excerpt)
                + section("Java stacks", scratch.read(Item.JAVA_STACKS))
                + section("Python stacks", scratch.read(Item.PYTHON_STACKS))
                + section(
                        "Output", output.substring(Math.max(0, output.length() - TAIL_CHARACTERS)));
    }

    private String cause(String log) {
        if (hung) {
            return "hung, and was stopped at its time limit";
        }
        if (!crashed()) {
            return "exited with status " + status;
        }
        Matcher logged = LOGGED_SIGNAL.matcher(log);
        if (logged.find()) {
            return "crashed with " + logged.group(1);
        }
        String unnamed = log.isEmpty() ? "status " + status : "a fatal JVM error";
        return "crashed with " + SIGNALS.getOrDefault(status, unnamed);
    }

    private static String section(String title, String text) {
        return text.isBlank() ? "" : "\n\n--- " + title + " ---\n" + text.strip();
    }
}
