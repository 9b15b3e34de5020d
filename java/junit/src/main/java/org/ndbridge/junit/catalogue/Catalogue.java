package org.ndbridge.junit.catalogue;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/** The cases by name. That of {@code sliceOutlivesArray} is {@code slice-outlives-array}. */
public final class Catalogue {

    private static final Map<String, Method> CASES = new LinkedHashMap<>();

    static {
        for (Class<?> group :
                List.of(Buffers.class, Views.class, Exports.class, Closes.class, Races.class)) {
            Arrays.stream(group.getDeclaredMethods())
                    .filter(method -> !method.isSynthetic())
                    .filter(method -> !Modifier.isPrivate(method.getModifiers()))
                    .sorted(Comparator.comparing(Method::getName))
                    .forEach(method -> CASES.put(dashed(method.getName()), method));
        }
    }

    private Catalogue() {}

    /** Returns the cases that have one of these names or groups, or with none, every case. */
    public static List<String> select(List<String> wanted) {
        for (String word : wanted) {
            if (CASES.keySet().stream().noneMatch(x -> x.equals(word) || groupOf(x).equals(word))) {
                throw new IllegalArgumentException(
                        "There is no case or group " + word + ". The cases are " + CASES.keySet());
            }
        }
        return CASES.keySet().stream()
                .filter(x -> wanted.isEmpty() || wanted.contains(x) || wanted.contains(groupOf(x)))
                .collect(Collectors.toList());
    }

    public static String groupOf(String name) {
        return dashed(CASES.get(name).getDeclaringClass().getSimpleName());
    }

    /** Chooses the engine of this JVM's cases, and throws unless it works. */
    public static void start(String engine) {
        Steps.start(engine);
    }

    /** Runs a case with each size of array, and throws what it threw. */
    public static void run(String name) throws Throwable {
        for (int count : Steps.COUNTS) {
            Steps.count = count;
            try {
                CASES.get(name).invoke(null);
            } catch (InvocationTargetException e) {
                throw e.getCause();
            }
        }
    }

    /** Writes a case as a JUnit test that needs only DJL, and returns its file. */
    public static Path writeTest(String name, String engine, Path folder) throws IOException {
        return TestWriter.write(CASES.get(name), engine, folder);
    }

    private static String dashed(String name) {
        return name.replaceAll("(?<=.)[A-Z]", "-$0").toLowerCase(Locale.ROOT);
    }
}
