package org.ndbridge.internal.model;

import ai.djl.engine.Engine;
import ai.djl.repository.Artifact;
import ai.djl.repository.LocalRepository;
import ai.djl.repository.MRL;
import ai.djl.repository.Metadata;
import ai.djl.repository.Repository;
import ai.djl.repository.RepositoryFactory;
import ai.djl.util.Utils;

import org.ndbridge.PythonTranslatorFactory;
import org.ndbridge.internal.BridgeEngine;
import org.slf4j.LoggerFactory;

import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.lang.reflect.Constructor;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Lets a Criteria load a Python model without naming a translator.
 *
 * <p>DJL refuses types that it has no translator for before it asks any engine, so the one place to
 * offer ours is the repository. This factory stands in front of DJL's own for files and jars, and
 * changes nothing for a model that has no Python code.
 */
public final class PythonFolders implements RepositoryFactory {

    private static final String SERVING_ENGINE = "Python";
    private static final String RUNTIME = "option.runtime";

    private final Map<String, RepositoryFactory> originals = new HashMap<>();

    /** Called by DJL's service loader. */
    public PythonFolders() {
        Map.of("file", "LocalRepositoryFactory", "jar", "JarRepositoryFactory").forEach(this::wrap);
    }

    @Override
    public Set<String> getSupportedScheme() {
        return originals.keySet();
    }

    @Override
    public Repository newInstance(String name, URI uri) {
        String scheme = uri.getScheme() == null ? "file" : uri.getScheme();
        Repository repository = originals.get(scheme).newInstance(name, uri);
        try {
            for (MRL model : isSingle(repository) ? repository.getResources() : List.<MRL>of()) {
                Metadata metadata = repository.locate(model);
                for (Artifact artifact : metadata.getArtifacts()) {
                    metadata.setArtifacts(List.of(new Inspected(repository, artifact)));
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return repository;
    }

    /** Returns the folder's serving.properties, which is empty if it has none. */
    static Properties servingProperties(Path location) throws IOException {
        Properties properties = new Properties();
        Path file = folderOf(location).resolve("serving.properties");
        if (Files.isRegularFile(file)) {
            String text = Files.readString(file).replaceFirst("^\uFEFF", "");
            properties.load(new StringReader(text));
        }
        return properties;
    }

    private static Path folderOf(Path location) {
        Path path = location.toAbsolutePath();
        return Utils.getNestedModelDir(Files.isRegularFile(path) ? path.getParent() : path);
    }

    /** Tells one model's folder or archive from a zoo, whose metadata names its translators. */
    private static boolean isSingle(Repository repository) {
        return !(repository instanceof LocalRepository);
    }

    /** DJL has replaced its own factory with this one by now, and keeps that class private. */
    private void wrap(String scheme, String className) {
        try {
            String name = "ai.djl.repository.RepositoryFactoryImpl$" + className;
            Constructor<?> constructor =
                    Class.forName(name, true, Repository.class.getClassLoader())
                            .getDeclaredConstructor();
            constructor.setAccessible(true);
            originals.put(scheme, (RepositoryFactory) constructor.newInstance());
        } catch (ReflectiveOperationException | RuntimeException e) {
            LoggerFactory.getLogger(PythonFolders.class)
                    .warn("With this DJL, name PythonTranslatorFactory in a Criteria", e);
        }
    }

    /** An artifact that looks at its files when DJL is about to load it. */
    private static final class Inspected extends Artifact {

        private final transient Repository repository;

        Inspected(Repository repository, Artifact original) {
            this.repository = repository;
            setName(original.getName());
            setArguments(original.getArguments());
            setFiles(original.getFiles());
        }

        @Override
        public Map<String, Object> getArguments(Map<String, Object> override) {
            Map<String, Object> arguments = super.getArguments(override);
            Properties serving = pythonSettings();
            if (serving != null && !serving.containsKey("translatorFactory")) {
                arguments.putIfAbsent("translatorFactory", PythonTranslatorFactory.class.getName());
            }
            if (isForServing(serving) && !Engine.hasEngine(SERVING_ENGINE)) {
                arguments.putIfAbsent("engine", BridgeEngine.NAME);
            }
            return arguments;
        }

        @Override
        public Map<String, String> getOptions(Map<String, String> override) {
            Map<String, String> options = super.getOptions(override);
            Properties serving = pythonSettings();
            if (isForServing(serving) || serving != null && serving.containsKey(RUNTIME)) {
                options.putIfAbsent("runtime", serving.getProperty(RUNTIME, "python"));
            }
            return options;
        }

        private static boolean isForServing(Properties serving) {
            return serving != null
                    && serving.getProperty("engine", "").trim().equals(SERVING_ENGINE);
        }

        /** Returns the serving.properties of a folder that has Python code, and else null. */
        private Properties pythonSettings() {
            try {
                repository.prepare(this);
                Path location = repository.getResourceDirectory(this);
                Properties serving = servingProperties(location);
                return serving.containsKey("option.entryPoint") || hasScript(folderOf(location))
                        ? serving
                        : null;
            } catch (IOException | UncheckedIOException e) {
                return null; // DJL takes the same steps next, and reports what goes wrong.
            }
        }

        /** Looks where `search_folders` does: here, and in folders that are nested alone. */
        private static boolean hasScript(Path folder) throws IOException {
            if (Files.isRegularFile(folder.resolve("model.py"))) {
                return true;
            }
            try (Stream<Path> files = Files.list(folder)) {
                Path[] inside =
                        files.filter(file -> Files.isDirectory(file, LinkOption.NOFOLLOW_LINKS))
                                .filter(
                                        file ->
                                                !file.getFileName()
                                                        .toString()
                                                        .matches("\\..*|__MACOSX"))
                                .toArray(Path[]::new);
                return inside.length == 1 && hasScript(inside[0]);
            }
        }
    }
}
