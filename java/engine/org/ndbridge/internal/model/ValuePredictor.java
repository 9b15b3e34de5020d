package org.ndbridge.internal.model;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.inference.streaming.StreamingTranslator.StreamOutput;
import ai.djl.metric.Unit;
import ai.djl.translate.TranslateException;

import java.util.List;
import java.util.function.Supplier;

/** Gives a Python model its inputs as they are, where DJL's predictor would want arrays. */
final class ValuePredictor<I, O> extends QueuedPredictor<I, O> {

    private final ValueTranslator<I, O> types;
    private final Session session;

    ValuePredictor(Model model, ValueTranslator<I, O> translator, Device device) {
        super(model, translator, device);
        types = translator;
        session = ((PythonBlock) block).session(manager);
    }

    @Override
    public O predict(I input) throws TranslateException {
        if (isTranslated(input)) {
            return super.batchPredict(List.of(input)).get(0);
        }
        return run(() -> session.predict(input, types.outputType, this), 1);
    }

    @Override
    public List<O> batchPredict(List<I> inputs) throws TranslateException {
        if (!inputs.isEmpty() && inputs.stream().allMatch(this::isTranslated)) {
            return super.batchPredict(inputs);
        }
        return run(() -> session.predictBatch(inputs, types.outputType, this), inputs.size());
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
