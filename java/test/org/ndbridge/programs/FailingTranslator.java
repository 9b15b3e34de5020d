package org.ndbridge.programs;

import ai.djl.ndarray.NDList;
import ai.djl.translate.Translator;
import ai.djl.translate.TranslatorContext;

/** Throws an exception with the text that it is given, or for none, what a stale jar would. */
public final class FailingTranslator implements Translator<String, String> {

    @Override
    public NDList processInput(TranslatorContext context, String text) {
        if (text.isEmpty()) {
            throw new NoSuchMethodError("gone");
        }
        throw new IllegalStateException(text, new ArithmeticException("underneath"));
    }

    @Override
    public String processOutput(TranslatorContext context, NDList arrays) {
        return "";
    }
}
