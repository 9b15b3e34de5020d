package org.ndbridge.internal.model;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.inference.streaming.StreamingTranslator.StreamOutput;
import ai.djl.metric.Unit;
import ai.djl.ndarray.NDList;
import ai.djl.translate.NoopTranslator;
import ai.djl.translate.TranslateException;
import ai.djl.translate.Translator;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Gives a Python model its inputs as they are, where DJL's predictor would want arrays. */
class ValuePredictor<I, O> extends QueuedPredictor<I, O> {

    private final ValueTranslator<I, O> types;
    private final Session session;

    ValuePredictor(Model model, ValueTranslator<I, O> translator, Device device) {
        super(model, translator, device);
        types = translator;
        session = ((PythonBlock) block).session(manager);
    }

    /** Returns null if the translator is to make arrays for the model, as for any other. */
    @SuppressWarnings("unchecked")
    static <I, O> ValuePredictor<I, O> of(Model model, Translator<I, O> translator, Device device) {
        PythonBlock block = (PythonBlock) model.getBlock();
        Translator<I, O> chosen = translator;
        if (translator != null) {
            // A batch of NDLists should reach the model's batch method, as any other does.
            boolean isPlain =
                    NoopTranslator.class.equals(translator.getClass())
                            && translator.getBatchifier() == null;
            Class<?> type = isPlain ? NDList.class : block.textFactories.outputOf(translator);
            chosen = type == null ? translator : new ValueTranslator<>((Class<O>) type, null);
        }
        if (!block.takesValues() || !(chosen instanceof ValueTranslator)) {
            return null;
        }
        if (block.readsPages()) {
            return new OcrPredictor<>(model, (ValueTranslator<I, O>) chosen, device);
        }
        return block.task().isEmpty()
                ? new ValuePredictor<>(model, (ValueTranslator<I, O>) chosen, device)
                : new HubPredictor<>(model, (ValueTranslator<I, O>) chosen, device);
    }

    @Override
    public O predict(I input) throws TranslateException {
        if (isTranslated(input)) {
            return super.batchPredict(List.of(input)).get(0);
        }
        Object value = toPython(input);
        return run(() -> fromPython(session.predict(value, typeFromPython(), this)), 1);
    }

    @Override
    public List<O> batchPredict(List<I> inputs) throws TranslateException {
        if (!inputs.isEmpty() && inputs.stream().allMatch(this::isTranslated)) {
            return super.batchPredict(inputs);
        }
        List<Object> values = new ArrayList<>();
        for (I input : inputs) {
            values.add(toPython(input));
        }
        return run(
                () ->
                        session.predictBatch(values, typeFromPython(), this).stream()
                                .map(this::fromPython)
                                .collect(Collectors.toList()),
                inputs.size());
    }

    @Override
    public boolean supportsStreaming() {
        return Exchange.canStream(types.outputType);
    }

    /** The result makes its items as they are read, so there is nothing to compute beside it. */
    @Override
    public StreamOutput<O> streamingPredict(I input) throws TranslateException {
        if (!supportsStreaming()) {
            throw new IllegalStateException(
                    "To stream, the output type must be Stream, Iterator, Iterable or Output, not "
                            + types.outputType.getName());
        }
        O result = predict(input);
        return new StreamOutput<>() {
            @Override
            public O getIterativeOutputInternal() {
                return result;
            }

            @Override
            protected O buildAsyncOutput() {
                return result;
            }

            @Override
            protected void computeAsyncOutputInternal(O output) {}
        };
    }

    /** Returns what the model gets for an input. */
    Object toPython(I input) throws TranslateException {
        return input;
    }

    /** Returns the type that {@link #fromPython} takes. */
    Class<?> typeFromPython() {
        return types.outputType;
    }

    @SuppressWarnings("unchecked")
    O fromPython(Object result) {
        return (O) result;
    }

    /** Reads an input that Python cannot open by a name. A stream is left open. */
    static Object contentOf(Object input) throws TranslateException {
        try {
            if (input instanceof URL) {
                try (InputStream stream = ((URL) input).openStream()) {
                    return stream.readAllBytes();
                }
            }
            if (input instanceof InputStream) {
                return ((InputStream) input).readAllBytes();
            }
            Object file = input instanceof File ? ((File) input).toPath() : input;
            boolean isElsewhere =
                    file instanceof Path
                            && ((Path) file).getFileSystem() != FileSystems.getDefault();
            return isElsewhere ? Files.readAllBytes((Path) file) : file;
        } catch (IOException e) {
            throw new TranslateException(e);
        }
    }

    private boolean isTranslated(I input) {
        return types.translates(input) && !((PythonBlock) block).streams();
    }

    private <T> T run(Supplier<T> call, int count) throws TranslateException {
        long start = metrics == null ? 0 : System.nanoTime();
        T result;
        try {
            result = call.get();
        } catch (RuntimeException e) {
            throw translated(e);
        }
        if (metrics != null) {
            long took = (System.nanoTime() - start) / 1000;
            metrics.addMetric("Preprocess", 0, Unit.MICROSECONDS, dimension);
            metrics.addMetric("Inference", took / Math.max(count, 1), Unit.MICROSECONDS, dimension);
            metrics.addMetric("Postprocess", 0, Unit.MICROSECONDS, dimension);
            metrics.addMetric("Prediction", took, Unit.MICROSECONDS, dimension);
        }
        return result;
    }
}
