package org.ndbridge.internal.model;

import ai.djl.repository.Artifact;
import ai.djl.repository.LocalRepository;
import ai.djl.repository.MRL;
import ai.djl.repository.Metadata;
import ai.djl.repository.Repository;
import ai.djl.repository.RepositoryFactory;
import ai.djl.repository.SimpleUrlRepository;
import ai.djl.util.Utils;

import org.ndbridge.PythonTranslatorFactory;

import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Stands in front of DJL's repositories for files, jars and the web, for two things that an engine
 * is asked too late for. It changes nothing for a model that has no Python code.
 *
 * <p>It tells what the caller asked for from what the model's files did: see {@link Consent}. And
 * it lets a local Python model load without naming a translator, where DJL would refuse its types.
 */
public final class PythonFolders implements RepositoryFactory {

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
        Repository repository = originals.get(scheme).apply(name, uri);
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

    /** Returns the folder's serving.properties, which is empty if it has none. */
    static Properties servingProperties(Path location) throws IOException {
        Properties properties = new Properties();
        Path file = folderOf(location).resolve("serving.properties");
        if (Files.isRegularFile(file)) {
            String text;
            try {
                text = Files.readString(file).replaceFirst("^\uFEFF", "");
            } catch (CharacterCodingException e) {
                text = Files.readString(file, StandardCharsets.ISO_8859_1); // The older standard.
            }
            properties.load(new StringReader(text));
        }
        return properties;
    }

    private static Path folderOf(Path location) {
        Path path = location.toAbsolutePath();
        return Utils.getNestedModelDir(Files.isRegularFile(path) ? path.getParent() : path);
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
            Properties serving = pythonSettings();
            if (serving != null && !serving.containsKey("translatorFactory")) {
                arguments.putIfAbsent("translatorFactory", PythonTranslatorFactory.class.getName());
            }
            return arguments;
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
