package org.ndbridge.internal.model;

import ai.djl.Device;
import ai.djl.MalformedModelException;
import ai.djl.engine.EngineException;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.paddlepaddle.engine.PpModel;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.initializer.Initializer;
import ai.djl.translate.NoopTranslator;
import ai.djl.translate.Translator;
import ai.djl.util.Pair;

import org.ndbridge.PythonTranslatorFactory;
import org.ndbridge.internal.array.ArrayFiles;
import org.ndbridge.internal.call.ModelsServices;
import org.ndbridge.internal.call.TuningServices;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** A model that Python runs, or a block written in Java with its parameters. */
public final class BridgeModel extends PpModel {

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
        if (block == null || block instanceof PythonBlock || block instanceof TrainableBlock) {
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
        wasLoaded = !(block instanceof TrainableBlock);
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

    @Override
    protected boolean readParameters(InputStream stream, Map<String, ?> options)
            throws IOException, MalformedModelException {
        ArrayFiles.readParameters(stream, in -> super.readParameters(in, options));
        return true;
    }

    @Override
    @SuppressWarnings("unchecked")
    public <I, O> Predictor<I, O> newPredictor(Translator<I, O> translator, Device device) {
        if (block instanceof PythonBlock && ((PythonBlock) block).takesValues()) {
            if (translator instanceof ValueTranslator) {
                return new ValuePredictor<>(this, (ValueTranslator<I, O>) translator, device);
            }
            // A batch of NDLists should reach the model's batch method, as any other does.
            if (translator != null
                    && NoopTranslator.class.equals(translator.getClass())
                    && translator.getBatchifier() == null) {
                return new ValuePredictor<>(
                        this, new ValueTranslator<>((Class<O>) NDList.class, null), device);
            }
        }
        return super.newPredictor(translator, device);
    }

    @Override
    public void save(Path modelPath, String newModelName) throws IOException {
        if (block instanceof PythonBlock) {
            throw new UnsupportedOperationException(
                    "A Paddle or Python model is its files: copy " + modelDir + " instead");
        }
        if (block instanceof TrainableBlock) {
            boolean isNamed = newModelName != null && !newModelName.isEmpty();
            ((TrainableBlock) block).save(modelPath, isNamed ? newModelName : modelName);
        } else {
            super.save(modelPath, newModelName);
        }
    }

    @Override
    public Trainer newTrainer(TrainingConfig config) {
        if (block == null || block instanceof PythonBlock) {
            throw new IllegalStateException(
                    "Training needs a DJL block, or a Paddle model loaded with trainParam=true");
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
        if ("python".equals(texts.get("runtime"))) {
            Properties serving = PythonFolders.servingProperties(path);
            for (String key : serving.stringPropertyNames()) {
                (key.startsWith("option.") ? texts : arguments)
                        .putIfAbsent(key.replaceFirst("^option\\.", ""), serving.getProperty(key));
            }
        }
        String location = path.toAbsolutePath().toString();
        Long gpu = PythonBlock.gpu(manager);
        try {
            Block earlier = block;
            if (TuningServices.isAskedFor(texts)) {
                TuningServices.Trainable loaded =
                        TuningServices.load(location, prefix, modelName, texts, gpu);
                block = new TrainableBlock(manager, loaded);
                modelDir = Path.of(loaded.folder);
            } else {
                PythonBlock loaded =
                        new PythonBlock(
                                manager,
                                ModelsServices.loadModel(
                                        location, prefix, modelName, texts, gpu, arguments));
                block = loaded;
                modelDir = loaded.folder();
            }
            if (earlier != null) {
                earlier.clear();
            }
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
