package org.ndbridge.junit;

import org.ndbridge.junit.catalogue.Catalogue;

import java.io.IOException;

/** The main class of a child JVM that runs one case of the audit. */
final class CaseMain {

    private CaseMain() {}

    /** Returns the name of the task that runs a case. With no case it only starts the engine. */
    static String task(String engine, String name) {
        return name + ' ' + engine;
    }

    public static void main(String[] args) throws IOException {
        Child.serve(args, CaseMain::run);
    }

    private static Throwable run(String task) {
        String[] nameAndEngine = task.split(" ", 2);
        try {
            Catalogue.start(nameAndEngine[1]);
            Child.noteStarted();
            if (!nameAndEngine[0].isEmpty()) {
                Catalogue.run(nameAndEngine[0]);
            }
            return null;
        } catch (Throwable thrown) {
            return thrown;
        }
    }
}
