package org.ndbridge.internal.model;

import ai.djl.engine.Engine;
import ai.djl.engine.EngineException;
import ai.djl.repository.AbstractRepository;
import ai.djl.repository.Artifact;
import ai.djl.repository.MRL;
import ai.djl.repository.Metadata;
import ai.djl.repository.Repository;
import ai.djl.repository.RepositoryFactory;
import ai.djl.repository.zoo.DefaultModelZoo;
import ai.djl.util.Progress;

import org.ndbridge.PythonTranslatorFactory;
import org.ndbridge.internal.call.ModelsServices;
import org.ndbridge.internal.host.Names;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Serves {@code hf://owner/name@revision}, and OCR's {@code ocr://small}. The hub's own client
 * downloads, in Python.
 */
public final class HubRepositories implements RepositoryFactory {

    /** Called by DJL's service loader. */
    public HubRepositories() {}

    @Override
    public Set<String> getSupportedScheme() {
        return Set.of("hf", "ocr");
    }

    @Override
    public Repository newInstance(String name, URI uri) {
        return new OneModel(name, uri);
    }

    /** Each Criteria has one of its own. */
    private static final class OneModel extends AbstractRepository {

        private final String url;
        private final Metadata metadata = new Metadata.MatchAllMetadata();
        private final Asked artifact = new Asked();
        private volatile Path folder = Path.of("");

        OneModel(String name, URI uri) {
            super(name, uri);
            url = uri.toString().replaceFirst("\\?.*", "");
            artifact.setName(url.replaceFirst("/?(@.*)?$", "").replaceFirst(".*/", ""));
            artifact.given = new HashMap<>(arguments);
            artifact.setArguments(new HashMap<>(arguments));
            artifact.setFiles(Map.of());
            metadata.setRepositoryUri(URI.create(""));
            metadata.setArtifactId(artifact.getName());
            metadata.setArtifacts(List.of(artifact));
        }

        @Override
        public boolean isRemote() {
            return true;
        }

        @Override
        public List<MRL> getResources() {
            return List.of(MRL.undefined(this, DefaultModelZoo.GROUP_ID, artifact.getName()));
        }

        @Override
        public Metadata locate(MRL model) {
            return metadata;
        }

        @Override
        public Artifact resolve(MRL model, Map<String, String> filter) {
            return artifact;
        }

        @Override
        public void prepare(Artifact unused, Progress progress) throws IOException {
            Engine.getEngine(Names.OWN); // Which starts Python, if nothing has yet.
            Map<String, Object> given = artifact.given;
            Map<String, String> texts = new HashMap<>();
            given.forEach((key, value) -> texts.put(key, String.valueOf(value)));
            try {
                ModelsServices.Fetched fetched =
                        ModelsServices.fetchModel(url, artifact.options, texts);
                folder = Path.of(fetched.folder);
                if (fetched.reranks) {
                    given.putIfAbsent("reranking", "true"); // As DJL's own zoo tells its factories.
                }
            } catch (EngineException e) {
                if (e.getCause() instanceof IOException) {
                    throw (IOException) e.getCause();
                }
                throw e;
            }
        }

        /** DJL's loader would run the classes that it finds in the real folder. */
        @Override
        public Path getResourceDirectory(Artifact unused) {
            return ServingFile.hidden(folder);
        }
    }

    /** Notes what the loader asks it for, since that decides which files are needed. */
    private static final class Asked extends Artifact {

        private transient volatile Map<String, Object> given;
        private transient volatile Map<String, String> options = Map.of();

        @Override
        public Map<String, Object> getArguments(Map<String, Object> override) {
            Map<String, Object> all = super.getArguments(override);
            all.putIfAbsent("engine", Names.OWN);
            all.putIfAbsent("translatorFactory", PythonTranslatorFactory.class.getName());
            given = all;
            return all;
        }

        @Override
        public Map<String, String> getOptions(Map<String, String> override) {
            options = Consent.options(super.getOptions(override), override);
            return options;
        }
    }
}
