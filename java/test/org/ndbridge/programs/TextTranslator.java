package org.ndbridge.programs;

import ai.djl.ndarray.NDList;
import ai.djl.translate.NoBatchifyTranslator;
import ai.djl.translate.TranslatorContext;

/** Gives a model one string, and returns its floats. */
public final class TextTranslator implements NoBatchifyTranslator<String, float[]> {

    @Override
    public NDList processInput(TranslatorContext context, String text) {
        return new NDList(context.getNDManager().create(text));
    }

    @Override
    public float[] processOutput(TranslatorContext context, NDList outputs) {
        return outputs.singletonOrThrow().toFloatArray();
    }
}
