package org.ndbridge.internal.model;

import ai.djl.repository.Artifact;
import ai.djl.repository.LocalRepository;
import ai.djl.repository.MRL;
import ai.djl.repository.Metadata;
import ai.djl.repository.Repository;
import ai.djl.repository.RepositoryFactory;
import ai.djl.repository.SimpleRepository;
import ai.djl.repository.SimpleUrlRepository;
import ai.djl.repository.zoo.ModelLoader;

import org.ndbridge.PythonTranslatorFactory;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Stands in front of DJL's repositories for files, jars and the web, for two things that an engine
 * is asked too late for. A model that takes only arrays gets the translator that DJL would give it.
 *
 * <p>It tells what the caller asked for from what the model's files did: see {@link Consent}. And
 * it lets a local Python model load without naming a translator, where DJL would refuse its types.
 */
public final class PythonFolders implements RepositoryFactory {

    private static final String OPTION = "option.";

    private final Map<String, BiFunction<String, URI, Repository>> originals =
            DjlRepositories.find();

    /** Called by DJL's service loader. */
    public PythonFolders() {}

    @Override
    public Set<String> getSupportedScheme() {
        return originals.keySet();
    }

    @Override
    public Repository newInstance(String name, URI uri) {
        String scheme = uri.getScheme() == null ? "file" : uri.getScheme();
        Repository original = originals.get(scheme).apply(name, uri);
        Repository repository =
                original instanceof SimpleRepository
                        ? new Single(name, uri, Path.of(original.getBaseUri()))
                        : original;
        if (repository instanceof LocalRepository) {
            return new Zoo(name, repository.getBaseUri());
        }
        boolean isLocal = !scheme.startsWith("http");
        if (isLocal || repository instanceof SimpleUrlRepository) {
            try {
                for (MRL model : repository.getResources()) {
                    replaceArtifacts(
                            repository.locate(model),
                            one -> isLocal ? new Inspected(repository, one) : new Vetted(one));
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        return repository;
    }

    private static void replaceArtifacts(Metadata metadata, UnaryOperator<Artifact> replace) {
        if (metadata != null && metadata.getArtifacts() != null) {
            List<Artifact> artifacts = new ArrayList<>(metadata.getArtifacts());
            artifacts.replaceAll(replace);
            metadata.setArtifacts(artifacts);
        }
    }

    /** A folder of many models, which reads their metadata.json anew at each look-up. */
    private static final class Zoo extends LocalRepository {

        Zoo(String name, URI folder) {
            super(name, folder, Path.of(folder));
        }

        @Override
        public Metadata locate(MRL model) throws IOException {
            Metadata metadata = super.locate(model);
            replaceArtifacts(metadata, Vetted::new);
            return metadata;
        }
    }

    /** A folder, a file or an archive that is one model. */
    private static final class Single extends SimpleRepository {

        Single(String name, URI uri, Path path) {
            super(name, uri, path);
        }

        /** Any caller but DJL's loader, such as a data set, gets the real folder. */
        @Override
        public Path getResourceDirectory(Artifact artifact) throws IOException {
            Path location = super.getResourceDirectory(artifact);
            Class<?> caller =
                    StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE)
                            .getCallerClass();
            boolean isLoader = ModelLoader.class.isAssignableFrom(caller);
            return isLoader ? ServingFile.forLoader(location) : location;
        }
    }

    /** An artifact whose files cannot ask for its code to run. */
    private static class Vetted extends Artifact {

        Vetted(Artifact original) {
            setMetadataVersion(original.getMetadataVersion());
            setVersion(original.getVersion());
            setSnapshot(original.isSnapshot());
            setName(original.getName());
            setProperties(original.getProperties());
            setArguments(original.getArguments());
            setOptions(original.getOptions(null));
            setFiles(original.getFiles());
        }

        @Override
        public Map<String, Object> getArguments(Map<String, Object> override) {
            return Consent.arguments(super.getArguments(override));
        }

        @Override
        public Map<String, String> getOptions(Map<String, String> override) {
            return Consent.options(super.getOptions(override), override);
        }
    }

    /** An artifact that looks at its files when DJL is about to load it. */
    private static final class Inspected extends Vetted {

        private final transient Repository repository;

        Inspected(Repository repository, Artifact original) {
            super(original);
            this.repository = repository;
        }

        @Override
        public Map<String, Object> getArguments(Map<String, Object> override) {
            Map<String, Object> arguments = super.getArguments(override);
            unreadByLoader()
                    .forEach(
                            (key, value) -> {
                                if (!key.startsWith(OPTION)) {
                                    arguments.putIfAbsent(key, value);
                                }
                            });
            Properties serving = pythonSettings(arguments);
            if (serving != null && !serving.containsKey("translatorFactory")) {
                arguments.putIfAbsent("translatorFactory", PythonTranslatorFactory.class.getName());
            }
            return arguments;
        }

        @Override
        public Map<String, String> getOptions(Map<String, String> override) {
            Map<String, String> options = super.getOptions(override);
            unreadByLoader()
                    .forEach(
                            (key, value) -> {
                                if (key.startsWith(OPTION)) {
                                    options.putIfAbsent(key.substring(OPTION.length()), value);
                                }
                            });
            return options;
        }

        /** Returns the settings that DJL's loader would add by itself, if it could read them. */
        private Map<String, String> unreadByLoader() {
            Map<String, String> settings = new HashMap<>();
            try {
                repository.prepare(this);
                Path location = repository.getResourceDirectory(this);
                if (!ServingFile.forLoader(location).equals(location)) {
                    ServingFile.read(location)
                            .forEach((key, value) -> settings.put((String) key, (String) value));
                }
                return settings;
            } catch (IOException | UncheckedIOException e) {
                return Map.of(); // DJL takes the same steps next, and reports what goes wrong.
            }
        }

        /** Returns the serving.properties of a model that may take plain values, and else null. */
        private Properties pythonSettings(Map<String, Object> arguments) {
            try {
                repository.prepare(this);
                Path location = repository.getResourceDirectory(this);
                Properties serving = ServingFile.read(location);
                Path folder = ServingFile.folderOf(location);
                if (HubFolders.mayBeOne(folder)) {
                    HubFolders.guard(folder, arguments);
                    return serving;
                }
                return serving.containsKey("option.entryPoint") || mayTakeValues(location, folder)
                        ? serving
                        : null;
            } catch (IOException | UncheckedIOException e) {
                return null; // DJL takes the same steps next, and reports what goes wrong.
            }
        }

        /** The caller's option entryPoint may name any of them. */
        private static boolean isModule(Path file) {
            return file.toString().endsWith(".py") || Files.exists(file.resolve("__init__.py"));
        }

        /** Python has the last word, and is the only one to search the folders inside. */
        private static boolean mayTakeValues(Path location, Path folder) throws IOException {
            try (Stream<Path> files = Files.list(folder)) {
                List<Path> all = files.collect(Collectors.toList());
                return all.stream().anyMatch(Inspected::isModule)
                        || OcrFolders.areBothIn(all)
                        || (Files.isDirectory(location)
                                && all.stream().anyMatch(Files::isDirectory));
            }
        }
    }
}
