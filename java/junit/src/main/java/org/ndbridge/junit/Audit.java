package org.ndbridge.junit;

import org.ndbridge.junit.Verdict.Kind;
import org.ndbridge.junit.catalogue.Catalogue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Collectors;

/**
 * Looks for uses of freed memory in a DJL engine: {@code Audit.assertClean("PyTorch")}.
 *
 * <p>Each case of the catalogue runs in a JVM of its own, in guard mode, and uses only DJL's public
 * API. A crash, a hang or a wrong value is a finding. An exception is not.
 */
public final class Audit {

    private static final int MOST_JVMS = 4;

    private final Map<String, Verdict> verdicts = new LinkedHashMap<>();
    private final List<Path> tests = new ArrayList<>();

    private Audit() {}

    /**
     * Runs every case, and writes a JUnit test for each finding into {@code audit-findings}.
     *
     * @param engine the name of an engine on this JVM's class path
     * @throws AssertionError with the table of results, if there is a finding
     */
    public static void assertClean(String engine) {
        assertClean(engine, Path.of("audit-findings"));
    }

    /**
     * Runs cases, and writes a JUnit test for each finding.
     *
     * @param engine the name of an engine on this JVM's class path
     * @param folder where the tests go. It is made only if there is a finding
     * @param cases the names of cases or their groups. With none, every case runs
     * @throws AssertionError with the table of results, if there is a finding
     * @throws IllegalStateException if the engine does not start, or a case could not run
     */
    public static void assertClean(String engine, Path folder, String... cases) {
        Audit audit = run(engine, folder, List.of(cases));
        if (audit.has(Kind.FINDING)) {
            throw new AssertionError(audit.toString());
        }
        if (audit.has(Kind.NOT_RUN)) {
            throw new IllegalStateException(audit.toString());
        }
        System.out.println(audit);
    }

    static Audit run(String engine, Path folder, List<String> wanted) {
        List<String> names = Catalogue.select(wanted);
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        int cores = Runtime.getRuntime().availableProcessors();
        ExecutorService jvms = Executors.newFixedThreadPool(Math.min(MOST_JVMS, cores));
        try {
            // Alone, because an engine's first start may unpack its libraries.
            Verdict start = jvms.submit(() -> Verdict.of(engine, "", loader)).get();
            if (start.kind != Kind.SAFE) {
                throw new IllegalStateException(
                        "The engine " + engine + " cannot make and read an array: " + start.detail);
            }
            Map<String, Future<Verdict>> runs = new LinkedHashMap<>();
            names.forEach(x -> runs.put(x, jvms.submit(() -> Verdict.of(engine, x, loader))));
            Audit audit = new Audit();
            for (String name : names) {
                Verdict verdict = runs.get(name).get();
                audit.verdicts.put(name, verdict);
                if (verdict.kind == Kind.FINDING) {
                    audit.tests.add(Catalogue.writeTest(name, engine, folder));
                }
            }
            return audit;
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot write a test into " + folder + ": " + e, e);
        } catch (ExecutionException e) {
            throw new IllegalStateException("Cannot run a JVM: " + e.getCause(), e.getCause());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException("The audit was interrupted", e);
        } finally {
            jvms.shutdownNow();
        }
    }

    boolean has(Kind kind) {
        return verdicts.values().stream().anyMatch(verdict -> verdict.kind == kind);
    }

    /** Returns the table of results, the files of the findings, and the counts. */
    @Override
    public String toString() {
        String row = "%-9s%-42s%s";
        List<String> lines =
                new ArrayList<>(List.of(String.format(row, "group", "case", "result")));
        Map<Kind, Integer> counts = new EnumMap<>(Kind.class);
        verdicts.forEach(
                (name, verdict) -> {
                    lines.add(String.format(row, Catalogue.groupOf(name), name, verdict));
                    counts.merge(verdict.kind, 1, Integer::sum);
                });
        lines.add("");
        tests.forEach(test -> lines.add("Wrote " + test));
        lines.add(
                counts.entrySet().stream()
                        .map(count -> count.getKey().label + ": " + count.getValue())
                        .collect(Collectors.joining(", ")));
        return String.join(System.lineSeparator(), lines);
    }
}
