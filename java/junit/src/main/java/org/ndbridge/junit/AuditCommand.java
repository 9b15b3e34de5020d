package org.ndbridge.junit;

import org.ndbridge.junit.Verdict.Kind;

import java.nio.file.Path;
import java.util.List;

/** The main class of {@code ndbridge audit}. It needs no JUnit. */
final class AuditCommand {

    private static final int FOUND = 1;
    private static final int TROUBLE = 2;

    private AuditCommand() {}

    /** Takes the engine, the folder for tests, and any names of cases. */
    public static void main(String[] args) {
        try {
            Audit audit =
                    Audit.run(args[0], Path.of(args[1]), List.of(args).subList(2, args.length));
            System.out.println(audit);
            System.exit(audit.has(Kind.FINDING) ? FOUND : audit.has(Kind.NOT_RUN) ? TROUBLE : 0);
        } catch (RuntimeException e) {
            System.err.println("ndbridge: " + e.getMessage());
            System.exit(TROUBLE);
        }
    }
}
