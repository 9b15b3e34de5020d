package org.ndbridge.internal.model;

import ai.djl.Device;
import ai.djl.MalformedModelException;
import ai.djl.engine.EngineException;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.paddlepaddle.engine.PpModel;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.initializer.Initializer;
import ai.djl.translate.Translator;
import ai.djl.util.Pair;
import ai.djl.util.Utils;

import org.ndbridge.PythonTranslatorFactory;
import org.ndbridge.internal.call.ModelsServices;
import org.ndbridge.internal.call.Remote;
import org.ndbridge.internal.call.SavingServices;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** A model that Python runs, or a block written in Java with its parameters. */
public final class BridgeModel extends PpModel {

    private final boolean isPythonEngine;

    /** Takes over the manager. {@code isPythonEngine} says that the engine was named Python. */
    public BridgeModel(String name, NDManager manager, boolean isPythonEngine) {
        super(name);
        this.isPythonEngine = isPythonEngine;
        this.manager = manager;
        manager.setName("model");
        dataType = DataType.FLOAT32;
    }

    @Override
    public void load(Path location, String prefix, Map<String, ?> options)
            throws IOException, MalformedModelException {
        Path modelPath = ServingFile.behind(location);
        if (Files.notExists(modelPath)) {
            throw new FileNotFoundException("There is no model at " + modelPath.toAbsolutePath());
        }
        if (block == null || block instanceof PythonBlock) {
            loadInPython(modelPath, prefix, options == null ? Map.of() : options);
        } else {
            boolean isFile = Files.isRegularFile(modelPath);
            setModelDir(isFile ? modelPath.toAbsolutePath().getParent() : modelPath);
            if (isFile) {
                readParameters(modelPath, options);
            } else {
                readParametersNamed(prefix == null ? modelName : prefix, options);
            }
        }
        // A Trainer unfreezes a model that was loaded. This one starts unfrozen, so any frozen
        // weight is the user's choice.
        wasLoaded = !learns();
    }

    @Override
    public void load(InputStream stream, Map<String, ?> options)
            throws IOException, MalformedModelException {
        if (block == null || isFixed()) {
            throw new IllegalStateException(
                    "A stream holds only the parameters of a block: call setBlock first, or load a"
                            + " Paddle or Python model from its folder");
        }
        readParameters(stream, options);
        wasLoaded = true;
    }

    @Override
    protected boolean readParameters(InputStream stream, Map<String, ?> options)
            throws IOException, MalformedModelException {
        ParamsFile.read(stream, in -> super.readParameters(in, options));
        return true;
    }

    @Override
    public <I, O> Predictor<I, O> newPredictor(Translator<I, O> translator, Device device) {
        if (!(block instanceof PythonBlock)) {
            return super.newPredictor(translator, device);
        }
        Predictor<I, O> direct = ValuePredictor.of(this, translator, device);
        return direct == null ? new QueuedPredictor<>(this, translator, device) : direct;
    }

    @Override
    public Path getModelPath() {
        boolean isOfHub = block instanceof PythonBlock && !((PythonBlock) block).task().isEmpty();
        return isOfHub ? ((PythonBlock) block).textFactories.pathFor(modelDir, manager) : modelDir;
    }

    @Override
    public void save(Path modelPath, String newModelName) throws IOException {
        if (isFixed()) {
            throw new UnsupportedOperationException(
                    "A Paddle or Python model is its files: copy " + modelDir + " instead");
        }
        String name = newModelName == null || newModelName.isEmpty() ? modelName : newModelName;
        try {
            if (learns()) {
                ((PythonBlock) block).save(modelPath, name);
            } else if (modelPath.getFileSystem() == FileSystems.getDefault()) {
                saveParameters(modelPath.toAbsolutePath(), name);
            } else {
                super.save(modelPath, name);
            }
        } catch (EngineException e) {
            throw new IOException(
                    "Cannot save " + name + " in " + modelPath + ": " + e.getMessage(), e);
        }
    }

    @Override
    public Trainer newTrainer(TrainingConfig config) {
        if (block == null || isFixed()) {
            throw new IllegalStateException(
                    "Training needs a DJL block, or a Paddle or ONNX model loaded with"
                            + " trainParam=true");
        }
        if (wasLoaded) {
            block.freezeParameters(
                    false,
                    parameter ->
                            parameter.getType() != Parameter.Type.RUNNING_MEAN
                                    && parameter.getType() != Parameter.Type.RUNNING_VAR);
        }
        for (Pair<Initializer, Predicate<Parameter>> pair : config.getInitializers()) {
            if (pair.getKey() != null && pair.getValue() != null) {
                block.setInitializer(pair.getKey(), pair.getValue());
            }
        }
        return new Trainer(this, config);
    }

    @Override
    public String[] getArtifactNames() {
        try (Stream<Path> files = Files.walk(modelDir)) {
            return files.filter(Files::isRegularFile)
                    .map(file -> modelDir.relativize(file).toString())
                    .sorted()
                    .toArray(String[]::new);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private boolean learns() {
        return block instanceof PythonBlock && ((PythonBlock) block).learns();
    }

    /** Tells whether the block is a model that Python runs as its files have it. */
    private boolean isFixed() {
        return block instanceof PythonBlock && !learns();
    }

    /**
     * Has DJL write its file in a hidden folder, from which it takes its place once it is whole.
     */
    private void saveParameters(Path folder, String name) throws IOException {
        if (Files.notExists(folder)) {
            Files.createDirectories(folder);
        }
        String given = getProperty("Epoch");
        int epoch =
                given == null ? Utils.getCurrentEpoch(folder, name) + 1 : Integer.parseInt(given);
        SavingServices.Draft draft =
                SavingServices.begin(parameterFile(folder, name, epoch).toString());
        Path earlierFolder = modelDir;
        try (Remote replacement = draft.replacement) {
            Path empty = Path.of(draft.path).getParent();
            Path written = parameterFile(empty, name, given == null ? 0 : epoch);
            Files.createDirectories(written.getParent());
            super.save(empty, name);
            modelDir = earlierFolder;
            Files.move(written, Path.of(draft.path));
            SavingServices.commit(replacement);
        }
        modelDir = folder;
    }

    private static Path parameterFile(Path folder, String name, int epoch) {
        return folder.resolve(String.format(Locale.ROOT, "%s-%04d.params", name, epoch));
    }

    /** Does what DJL's loadBlock does, which its early versions lack. */
    private void readParametersNamed(String prefix, Map<String, ?> options)
            throws IOException, MalformedModelException {
        Object hasParameter = options == null ? null : options.get("hasParameter");
        if (hasParameter == null || Boolean.parseBoolean(hasParameter.toString())) {
            Path file = paramPathResolver(prefix, options);
            if (file == null) {
                throw new FileNotFoundException(
                        "There is no parameter file such as "
                                + prefix
                                + "-0000.params in "
                                + modelDir);
            }
            readParameters(file, options);
        }
    }

    private void loadInPython(Path path, String prefix, Map<String, ?> options)
            throws IOException, MalformedModelException {
        Map<String, String> texts = new HashMap<>();
        options.forEach((key, value) -> texts.put(key, String.valueOf(value)));
        // A Criteria has stored its arguments as the model's properties.
        Map<String, String> arguments = new HashMap<>(properties);
        arguments.remove("translatorFactory", PythonTranslatorFactory.class.getName());
        Properties serving = ServingFile.read(path);
        String runtime = Consent.runtime(options, isPythonEngine, serving);
        texts.compute(Consent.RUNTIME, (key, mixed) -> runtime);
        Consent.keepCallersTrust(texts, options, serving);
        if (Consent.PYTHON.equals(runtime)) {
            for (String key : serving.stringPropertyNames()) {
                (key.startsWith("option.") ? texts : arguments)
                        .putIfAbsent(key.replaceFirst("^option\\.", ""), serving.getProperty(key));
            }
        }
        String location = path.toAbsolutePath().toString();
        Long gpu = PythonBlock.gpu(manager);
        try {
            Block earlier = block;
            ModelsServices.Prepared prepared =
                    ModelsServices.prepareModel(location, prefix, modelName, texts, gpu, arguments);
            OpenModel opened = new OpenModel(String.valueOf(modelName), prepared);
            PythonBlock loaded = new PythonBlock(manager, opened);
            block = loaded;
            modelDir = loaded.folder();
            if (earlier != null) {
                earlier.clear();
            }
            inputData = null;
        } catch (EngineException e) {
            if (e.getCause() instanceof MalformedModelException) {
                throw (MalformedModelException) e.getCause();
            }
            if (e.getCause() instanceof FileNotFoundException && runtime == null) {
                IOException missing =
                        new FileNotFoundException(e.getMessage() + Consent.advice(serving));
                missing.initCause(e.getCause().getCause());
                throw missing;
            }
            if (e.getCause() instanceof IOException) {
                throw (IOException) e.getCause();
            }
            throw e;
        }
    }
}
