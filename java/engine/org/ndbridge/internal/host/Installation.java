package org.ndbridge.internal.host;

import ai.djl.engine.EngineException;

import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A Python that has ndbridge: the user's if there is one, and else the engine's own. */
final class Installation {

    static final boolean IS_WINDOWS = File.separatorChar == '\\';

    /** On Windows, {@code python3} is usually a stub that opens the Store. */
    static final String DEFAULT_COMMAND = IS_WINDOWS ? "python" : "python3";

    /**
     * Runs probe.py without importing the package, and so without the cost of NumPy. A first, empty
     * answer says that the package is there. Windows would mangle a double quote.
     */
    private static final String PROBE =
            "import importlib.util as u, os, sys\n"
                + "sys.path = [entry for entry in sys.path if entry]\n"
                + "spec = u.find_spec('ndbridge')\n"
                + "if not (spec and spec.origin): sys.exit('ndbridge is not installed in it.')\n"
                + "print(end=chr(0), flush=True)\n"
                + "__file__ = os.path.join(os.path.dirname(spec.origin), 'jvm/hosting/probe.py')\n"
                + "exec(open(__file__, 'rb').read())";

    private static final int ANSWERS = 6;

    final String version;
    final String nativeLibrary;
    final String libpython;
    final String executable;

    private Installation(String python, Subprocess probe) {
        if (probe.status == Subprocess.NOT_STARTED) {
            throw new EngineException(
                    String.format(
                            "Cannot run Python as '%s'. Name one that has ndbridge with"
                                    + " -Dndbridge.python or NDBRIDGE_PYTHON, or name none.",
                            python));
        }
        if (probe.answers.size() != ANSWERS) {
            throw new EngineException(
                    String.format(
                            "Cannot use the Python '%s': %s Mend that, or name another with"
                                    + " -Dndbridge.python or NDBRIDGE_PYTHON.",
                            python, probe.text));
        }
        version = probe.answers.get(1);
        nativeLibrary = probe.answers.get(2);
        libpython = probe.answers.get(3);
        executable = probe.answers.get(4);
    }

    static Installation find() {
        for (String named :
                new String[] {
                    System.getProperty("ndbridge.python"), System.getenv("NDBRIDGE_PYTHON")
                }) {
            if (named != null && !named.isEmpty()) {
                return new Installation(named, probe(named));
            }
        }
        for (String python : activePythons()) {
            Subprocess probe = probe(python);
            if (!probe.answers.isEmpty()) {
                return new Installation(python, probe);
            }
        }
        String own = new OwnEnvironment().python();
        return new Installation(own, probe(own));
    }

    private static List<String> activePythons() {
        List<String> pythons = new ArrayList<>();
        String venv = System.getenv("VIRTUAL_ENV");
        if (venv != null && !venv.isEmpty()) {
            pythons.add(Path.of(venv, IS_WINDOWS ? "Scripts/python.exe" : "bin/python").toString());
        }
        pythons.add(DEFAULT_COMMAND);
        return pythons;
    }

    private static Subprocess probe(String python) {
        ProcessBuilder command = new ProcessBuilder(python, "-X", "utf8", "-c", PROBE);
        command.environment().remove("PYTHONIOENCODING"); // It would overrule -X utf8.
        return Subprocess.run(command, line -> {});
    }
}
