package org.ndbridge.internal.host;

import ai.djl.engine.EngineException;
import ai.djl.util.Utils;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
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

    /** Its status when the environment is there, and the rest of the task has failed. */
    private static final int BAD_REQUEST = 4;

    private static final Logger LOGGER = LoggerFactory.getLogger(OwnEnvironment.class);

    private final Path cache = folder();
    private final List<String> candidates = new ArrayList<>();
    private final Path packageFolder;

    /** Lists the environment's Python and what that rests on, which spares a start the search. */
    private final Path record;

    /** Unpacks what the class path carries. */
    public OwnEnvironment() {
        try {
            packageFolder = Bundled.ndbridge(cache);
            Bundled.cpython(cache).ifPresent(python -> candidates.add(python.toString()));
        } catch (IOException e) {
            throw failure(e.toString());
        }
        candidates.add(Installation.DEFAULT_COMMAND);
        candidates.addAll(List.of("python3.13", "python3.12", "python3.11", "python3.10"));
        int search = Objects.hash(packageFolder.toString(), candidates, System.getenv("PATH"));
        record = cache.resolve("found-" + Integer.toHexString(search));
    }

    /** Returns the engine's cache, which need not exist. */
    static Path folder() {
        return Utils.getEngineCacheDir("ndbridge").toAbsolutePath();
    }

    /** Returns the environment's Python, which is built unless its record still holds. */
    String python() {
        try {
            List<String> paths = Files.readAllLines(record);
            long written = Files.getLastModifiedTime(record).toMillis();
            if (!paths.isEmpty()
                    && paths.stream()
                            .map(File::new)
                            .allMatch(file -> file.exists() && file.lastModified() <= written)) {
                return paths.get(0);
            }
        } catch (IOException e) {
            LOGGER.debug("There is no record of an earlier start: {}", e.toString());
        }
        return prepare(List.of(), LOGGER::info);
    }

    /** Returns the environment's Python. {@code wanted} has the arguments of Prepare. */
    public String prepare(List<String> wanted, Consumer<String> progress) {
        List<String> paths = ask("prepare", wanted, progress);
        remember(paths);
        return paths.get(0);
    }

    /** Lists the cache, and cleans it if the arguments, which are those of Cache, say so. */
    public void report(List<String> arguments, Consumer<String> lines) {
        ask("cache", arguments, lines);
    }

    private List<String> ask(String task, List<String> arguments, Consumer<String> progress) {
        StringBuilder reasons = new StringBuilder();
        for (String python : candidates) {
            ProcessBuilder command =
                    new ProcessBuilder(python, "-I", "-u", "-X", "utf8", "-c", PROVISION);
            command.command().addAll(List.of(packageFolder.toString(), cache.toString(), task));
            command.command().addAll(arguments);
            command.environment().put("DJL_OFFLINE", String.valueOf(Utils.isOfflineMode()));
            Subprocess done = Subprocess.run(command, progress);
            String reason = done.answers.isEmpty() ? done.text : done.answers.get(0);
            if (done.answers.isEmpty() || done.status == UNSUITABLE) {
                reasons.append(String.format("%n  %s: %s", python, reason));
            } else if (done.status != 0) {
                throw done.status == BAD_REQUEST ? new EngineException(reason) : failure(reason);
            } else {
                return done.answers;
            }
        }
        throw new EngineException(
                "ndbridge found no Python to build on. Add the dependency"
                        + " org.ndbridge:ndbridge-python, which brings one, or install Python 3.10"
                        + " to 3.13. It tried:"
                        + reasons);
    }

    private void remember(List<String> paths) {
        Path partial = Path.of(record + "." + ProcessHandle.current().pid());
        try {
            Files.move(Files.write(partial, paths), record, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            LOGGER.debug("The next start will search again: {}", e.toString());
        }
    }

    private EngineException failure(String reason) {
        return new EngineException(
                String.format(
                        "ndbridge cannot set up its Python packages in %s: %s%nThe next start tries"
                                + " again. DJL_CACHE_DIR chooses the folder, and pip's settings,"
                                + " such as PIP_INDEX_URL, choose where packages come from.",
                        cache, reason));
    }
}
