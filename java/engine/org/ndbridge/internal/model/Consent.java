package org.ndbridge.internal.model;

import ai.djl.repository.zoo.ModelLoader;

import org.ndbridge.internal.host.ClassPath;
import org.ndbridge.internal.host.Names;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Lets a folder's code run only if the caller asks: by the option {@code runtime}, or by the engine
 * name {@code Python}.
 *
 * <p>A Criteria mixes the folder's serving.properties, and a zoo's metadata.json, into what the
 * caller gave, before any engine sees it. So {@link PythonFolders} hands DJL the maps made here,
 * which keep the two apart.
 */
final class Consent {

    static final String RUNTIME = "runtime";
    static final String PYTHON = "python";

    /** What lets the code or the pickles of a model of the hub run. `plans.py` has them too. */
    private static final List<String> TRUST = List.of("trust_remote_code", "allow_pickle");

    private static final String ENGINE = "engine";
    private static final String RUNTIME_IN_FILE = "option." + RUNTIME;

    private Consent() {}

    /** Returns a Criteria's options, with a note of those that the caller gave. */
    static Map<String, String> options(Map<String, String> all, Map<String, String> callers) {
        return new Options(all, callers == null ? Map.of() : callers);
    }

    /** Returns a Criteria's arguments, in which no file can choose our engine Python. */
    static Map<String, Object> arguments(Map<String, Object> all) {
        return ClassPath.hasServingEngine() ? all : new WithoutPython(all);
    }

    /**
     * Returns the runtime that the caller asked for, or null.
     *
     * @param isPythonEngine whether the model was made under the engine name Python
     * @param serving the folder's serving.properties
     */
    static String runtime(Map<String, ?> options, boolean isPythonEngine, Properties serving) {
        Object given =
                options instanceof Options
                        ? ((Options) options).callers.get(RUNTIME)
                        : options.get(RUNTIME);
        String runtime = given == null ? null : given.toString();
        if (options instanceof Options || !isCalledByCriteria()) {
            return runtime == null && isPythonEngine ? PYTHON : runtime;
        }
        // The model comes from a repository that PythonFolders does not stand in front of.
        boolean byOption = runtime != null && !asksByOption(serving);
        boolean byEngine = isPythonEngine && !asksByEngine(serving);
        if (byOption || byEngine) {
            return byOption ? runtime : PYTHON;
        }
        if (runtime == null && !isPythonEngine) {
            return null;
        }
        throw new IllegalArgumentException(
                "This model's serving.properties asks for its code to run, and with this kind of"
                        + " URL that cannot be told from your own request. Ask in the way that the"
                        + " file does not, with optOption(\"runtime\", \"python\") or"
                        + " optEngine(\"Python\"), or load a local copy.");
    }

    /** Takes out of {@code texts}, a copy of the options, any trust that a file may have put in. */
    static void keepCallersTrust(
            Map<String, String> texts, Map<String, ?> options, Properties serving) {
        for (String key : TRUST) {
            boolean isCallers =
                    options instanceof Options
                            ? ((Options) options).callers.containsKey(key)
                            : !serving.containsKey("option." + key) || !isCalledByCriteria();
            if (!isCallers) {
                texts.remove(key);
            }
        }
    }

    /** Returns what to add to the error of a folder that asked in vain, or else an empty text. */
    static String advice(Properties serving) {
        if (!asksByOption(serving) && !asksByEngine(serving)) {
            return "";
        }
        return ". Its serving.properties cannot ask for its code to run. If you trust the folder,"
                + " add optOption(\"runtime\", \"python\") in Java, or options={\"runtime\":"
                + " \"python\"} in Python.";
    }

    private static boolean asksByOption(Properties serving) {
        return serving.getProperty(RUNTIME_IN_FILE, "").toLowerCase(Locale.ROOT).contains(PYTHON);
    }

    private static boolean asksByEngine(Properties serving) {
        return isPython(serving.getProperty(ENGINE));
    }

    private static boolean isPython(Object engine) {
        return Names.PYTHON.equals(String.valueOf(engine).strip());
    }

    private static boolean isCalledByCriteria() {
        return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE)
                .walk(
                        frames ->
                                frames.map(StackWalker.StackFrame::getDeclaringClass)
                                        .anyMatch(ModelLoader.class::isAssignableFrom));
    }

    /** DJL adds the file's options to this map, and then passes the same map to the model. */
    private static final class Options extends ConcurrentHashMap<String, String> {

        private static final long serialVersionUID = 1L;

        private final transient Map<String, String> callers;

        Options(Map<String, String> all, Map<String, String> callers) {
            super(all);
            this.callers = callers;
        }
    }

    /** DJL asks this map for the engine if the caller has named none. */
    private static final class WithoutPython extends ConcurrentHashMap<String, Object> {

        private static final long serialVersionUID = 1L;

        WithoutPython(Map<String, Object> all) {
            super(all);
        }

        @Override
        public Object get(Object key) {
            Object value = super.get(key);
            return ENGINE.equals(key) && isPython(value) ? Names.OWN : value;
        }
    }
}
