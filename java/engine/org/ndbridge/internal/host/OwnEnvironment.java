package org.ndbridge.internal.host;

import ai.djl.engine.EngineException;
import ai.djl.util.Utils;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Finds a Python to build on, and has provision.py build the engine's environment there. */
public final class OwnEnvironment {

    /** Every Python can parse this. The versions are those that the pinned packages are for. */
    private static final String PROVISION =
            "import sys\n"
                    + "if not (3, 10) <= sys.version_info[:2] <= (3, 14):\n"
                    + "    sys.exit('it is version %d.%d' % sys.version_info[:2])\n"
                    + "sys.path.insert(0, sys.argv[1])\n"
                    + "from ndbridge.environment import provision\n"
                    + "provision.main(*sys.argv[2:])";

    /** The status with which provision.py asks for another Python. */
    private static final int UNSUITABLE = 3;

    private static final Logger LOGGER = LoggerFactory.getLogger(OwnEnvironment.class);

    private OwnEnvironment() {}

    static String prepare(List<String> wanted) {
        return prepare(wanted, LOGGER::info);
    }

    /** Returns the environment's Python. {@code wanted} has {@code --paddle} or model folders. */
    public static String prepare(List<String> wanted, Consumer<String> progress) {
        Path cache = Utils.getEngineCacheDir("ndbridge").toAbsolutePath();
        List<String> pythons = new ArrayList<>();
        List<String> arguments = new ArrayList<>(List.of("-I", "-X", "utf8", "-c", PROVISION));
        try {
            arguments.addAll(List.of(Bundled.ndbridge(cache).toString(), cache.toString()));
            Bundled.cpython(cache).ifPresent(python -> pythons.add(python.toString()));
        } catch (IOException e) {
            throw failure(cache, e.toString());
        }
        arguments.addAll(wanted);
        pythons.add(Installation.DEFAULT_COMMAND);
        pythons.addAll(List.of("python3.13", "python3.12", "python3.11", "python3.10"));
        StringBuilder reasons = new StringBuilder();
        for (String python : pythons) {
            ProcessBuilder command = new ProcessBuilder(python);
            command.command().addAll(arguments);
            command.environment().put("DJL_OFFLINE", String.valueOf(Utils.isOfflineMode()));
            Subprocess done = Subprocess.run(command, progress);
            String answer = done.answers.isEmpty() ? done.text : done.answers.get(0);
            if (!done.answers.isEmpty() && done.status != UNSUITABLE) {
                if (done.status != 0) {
                    throw failure(cache, answer);
                }
                return answer;
            }
            reasons.append(String.format("%n  %s: %s", python, answer));
        }
        throw new EngineException(
                "ndbridge found no Python to build on. Add the dependency"
                        + " org.ndbridge:ndbridge-python, which brings one, or install Python 3.10"
                        + " to 3.13. It tried:"
                        + reasons);
    }

    private static EngineException failure(Path cache, String reason) {
        return new EngineException(
                String.format(
                        "ndbridge cannot set up its Python packages in %s: %s%nThe next start tries"
                                + " again. DJL_CACHE_DIR chooses the folder, and pip's settings,"
                                + " such as PIP_INDEX_URL, choose where packages come from.",
                        cache, reason));
    }
}
