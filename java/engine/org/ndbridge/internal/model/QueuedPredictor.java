package org.ndbridge.internal.model;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.engine.EngineException;
import ai.djl.inference.Predictor;
import ai.djl.translate.TranslateException;
import ai.djl.translate.Translator;

import java.util.List;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeoutException;

/** A predictor whose timeouts, interrupts and refusals have the JDK's exception as their cause. */
class QueuedPredictor<I, O> extends Predictor<I, O> {

    QueuedPredictor(Model model, Translator<I, O> translator, Device device) {
        super(model, translator, device, false);
    }

    @Override
    public List<O> batchPredict(List<I> inputs) throws TranslateException {
        try {
            return super.batchPredict(inputs);
        } catch (TranslateException e) {
            throw isUnanswered(e.getCause()) ? translated(e.getCause()) : e;
        }
    }

    static TranslateException translated(Throwable failure) {
        return new TranslateException(isUnanswered(failure) ? failure.getCause() : failure);
    }

    private static boolean isUnanswered(Throwable failure) {
        Throwable cause = failure instanceof EngineException ? failure.getCause() : null;
        return cause instanceof TimeoutException
                || cause instanceof InterruptedException
                || cause instanceof RejectedExecutionException;
    }
}
