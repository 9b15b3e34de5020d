package org.ndbridge;

import ai.djl.engine.EngineException;

import org.ndbridge.internal.host.OwnEnvironment;

import java.util.List;

/** The command that lists the engine's cache, and removes what is unused. */
public final class Cache {

    private static final String USAGE =
            "Usage: org.ndbridge.Cache [--clean [DAYS]]\n"
                    + "Lists what the engine keeps in DJL's cache folder. --clean removes the"
                    + " packages of models that are gone or have changed, and all that has not been"
                    + " used for DAYS days, by default 30.";

    private Cache() {}

    /**
     * Prints a line for each folder of the cache. What a running process uses is never removed.
     *
     * @param args nothing, or {@code --clean} and perhaps a number of days
     */
    public static void main(String[] args) {
        if (!String.join("\0", args).matches("(--clean(\0\\d+)?)?")) {
            System.err.println(USAGE);
            System.exit(2);
        }
        try {
            new OwnEnvironment().report(List.of(args), System.out::println);
        } catch (EngineException e) {
            System.err.println(e.getMessage());
            System.exit(1);
        }
    }
}
