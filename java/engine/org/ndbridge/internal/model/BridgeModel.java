package org.ndbridge.internal.model;

import ai.djl.BaseModel;
import ai.djl.MalformedModelException;
import ai.djl.engine.EngineException;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.nn.Parameter;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.initializer.Initializer;
import ai.djl.util.Pair;

import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** A model that Python runs, or a block written in Java with its parameters. */
public final class BridgeModel extends BaseModel {

    /** Takes over the manager. */
    public BridgeModel(String name, NDManager manager) {
        super(name);
        this.manager = manager;
        manager.setName("model");
        dataType = DataType.FLOAT32;
    }

    @Override
    public void load(Path modelPath, String prefix, Map<String, ?> options)
            throws IOException, MalformedModelException {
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
                loadBlock(prefix == null ? modelName : prefix, options);
            }
        }
        wasLoaded = true;
    }

    @Override
    public void load(InputStream stream, Map<String, ?> options)
            throws IOException, MalformedModelException {
        if (block == null || block instanceof PythonBlock) {
            throw new IllegalStateException(
                    "A stream holds only the parameters of a block: call setBlock first, or load a"
                            + " Paddle or Python model from its folder");
        }
        readParameters(stream, options);
        wasLoaded = true;
    }

    /** DJL passes over a file of another kind in silence, and leaves the block without weights. */
    @Override
    protected boolean readParameters(InputStream stream, Map<String, ?> options)
            throws IOException, MalformedModelException {
        try {
            if (!super.readParameters(stream, options)) {
                throw new MalformedModelException("This is not a DJL .params file");
            }
        } catch (EOFException e) {
            throw new MalformedModelException("The .params file is empty or truncated", e);
        }
        return true;
    }

    @Override
    public void save(Path modelPath, String newModelName) throws IOException {
        if (block instanceof PythonBlock) {
            throw new UnsupportedOperationException(
                    "A Paddle or Python model is its files: copy " + modelDir + " instead");
        }
        super.save(modelPath, newModelName);
    }

    @Override
    public Trainer newTrainer(TrainingConfig config) {
        if (block == null || block instanceof PythonBlock) {
            throw new IllegalStateException("Training needs a DJL block: call setBlock first");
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

    private void loadInPython(Path path, String prefix, Map<String, ?> options)
            throws IOException, MalformedModelException {
        Map<String, String> texts = new HashMap<>();
        options.forEach((key, value) -> texts.put(key, String.valueOf(value)));
        try {
            PythonBlock loaded = new PythonBlock(manager, path, prefix, modelName, texts);
            if (block != null) {
                block.clear();
            }
            block = loaded;
            modelDir = loaded.folder;
            inputData = null;
        } catch (EngineException e) {
            if (e.getCause() instanceof MalformedModelException) {
                throw (MalformedModelException) e.getCause();
            }
            if (e.getCause() instanceof IOException) {
                throw (IOException) e.getCause();
            }
            throw e;
        }
    }
}
