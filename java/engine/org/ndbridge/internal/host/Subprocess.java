package org.ndbridge.internal.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import ai.djl.engine.EngineException;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;

/** A Python script that has ended. Its answers each follow a NUL, whatever else it printed. */
final class Subprocess {

    /** No process ends with this status. */
    static final int NOT_STARTED = Integer.MIN_VALUE;

    final int status;
    final List<String> answers;

    /** The output without its NULs, which tells why the script failed. */
    final String text;

    private Subprocess(int status, String output) {
        List<String> parts = List.of(output.strip().split("\0", -1));
        this.status = status;
        answers = parts.subList(1, parts.size());
        text = String.join("", parts).strip();
    }

    /** Runs a command, and passes on each line that it prints before its first answer. */
    static Subprocess run(ProcessBuilder command, Consumer<String> progress) {
        command.redirectErrorStream(true);
        try {
            Process process = (Process) Detached.call(ProcessBuilder.class, "start", command).get();
            process.getOutputStream().close();
            StringBuilder output = new StringBuilder();
            try (BufferedReader lines =
                    new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8))) {
                for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                    if (output.append(line).append('\n').indexOf("\0") < 0) {
                        progress.accept(line);
                    }
                }
            }
            return new Subprocess(process.waitFor(), output.toString());
        } catch (IOException | ExecutionException e) {
            return new Subprocess(NOT_STARTED, "it cannot be run.");
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new EngineException("Interrupted while starting Python", e);
        }
    }
}
