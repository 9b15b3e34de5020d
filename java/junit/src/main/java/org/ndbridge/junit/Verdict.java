package org.ndbridge.junit;

import java.io.IOException;
import java.net.URISyntaxException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What became of one case of the audit. */
final class Verdict {

    /** The kinds of result. */
    enum Kind {
        SAFE("safe"),
        /** The engine threw an exception, which harms nothing. */
        REFUSED("refused"),
        UNSUPPORTED("not supported"),
        FINDING("FINDING"),
        NOT_RUN("NOT RUN");

        final String label;

        Kind(String label) {
            this.label = label;
        }
    }

    private static final int SECONDS = 180;
    private static final String OFFLINE = "ai.djl.offline";
    private static final Pattern LIBRARY = Pattern.compile("[\\w.+-]+?\\.(?:so|dll|dylib)\\b");

    final Kind kind;
    final String detail;

    private Verdict(Kind kind, String detail) {
        this.kind = kind;
        this.detail = detail;
    }

    /** Runs a case in a JVM of its own. */
    static Verdict of(String engine, String name, ClassLoader loader)
            throws IOException, InterruptedException, URISyntaxException, ClassNotFoundException {
        try (Scratch scratch = Scratch.create()) {
            ChildJvm jvm = new ChildJvm(loader, scratch);
            // An engine would download its native library, and a crash would leave its files.
            jvm.options.add("-D" + OFFLINE + '=' + System.getProperty(OFFLINE, "true"));
            jvm.options.add("-Djava.io.tmpdir=" + scratch.folder);
            jvm.options.add("-XX:-DisableExplicitGC");
            jvm.environment.put("MALLOC_PERTURB_", "165"); // glibc then overwrites what it frees.
            return judge(jvm.run(CaseMain.class, CaseMain.task(engine, name), SECONDS, true));
        }
    }

    private static Verdict judge(Ending ending) throws IOException, ClassNotFoundException {
        if (ending.finished()) {
            Throwable thrown = ending.thrown();
            return ending.hadStarted() ? judge(thrown) : new Verdict(Kind.NOT_RUN, causes(thrown));
        }
        if (ending.hadStarted() && ending.hung()) {
            return new Verdict(Kind.FINDING, "hung");
        }
        if (ending.hadStarted() && ending.crashed()) {
            Matcher library = LIBRARY.matcher(ending.nativeFrames());
            String place = library.find() ? " in " + library.group() : "";
            return new Verdict(Kind.FINDING, ending.signal() + place);
        }
        return new Verdict(Kind.NOT_RUN, ending.describe());
    }

    private static Verdict judge(Throwable thrown) {
        if (thrown == null) {
            return new Verdict(Kind.SAFE, "");
        }
        // With an InternalError, the JVM survives a read of a mapping that is gone.
        if (thrown instanceof AssertionError || thrown instanceof InternalError) {
            return new Verdict(Kind.FINDING, String.valueOf(thrown.getMessage()));
        }
        if (thrown instanceof UnsupportedOperationException
                || thrown instanceof NoSuchMethodError) {
            return new Verdict(Kind.UNSUPPORTED, "");
        }
        if (thrown instanceof RuntimeException) {
            return new Verdict(Kind.REFUSED, thrown.toString().split("\\R", 2)[0]);
        }
        return new Verdict(Kind.NOT_RUN, causes(thrown));
    }

    private static String causes(Throwable thrown) {
        return thrown + (thrown.getCause() == null ? "" : ", from " + causes(thrown.getCause()));
    }

    @Override
    public String toString() {
        return detail.isEmpty() ? kind.label : kind.label + ": " + detail;
    }
}
