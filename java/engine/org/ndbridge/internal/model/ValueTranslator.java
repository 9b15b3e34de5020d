package org.ndbridge.internal.model;

import ai.djl.modality.Input;
import ai.djl.ndarray.BytesSupplier;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.translate.Batchifier;
import ai.djl.translate.Translator;
import ai.djl.translate.TranslatorContext;

import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.regex.Pattern;

/**
 * Tells {@link ValuePredictor} which type to return. A translator can pass on only arrays, so this
 * one translates only a request that is made of arrays, and leaves that to DJL's own.
 */
public final class ValueTranslator<I, O> implements Translator<I, O> {

    /** How an npz file, an npy file, an encoded NDList and a safetensors file begin. */
    private static final Pattern ARRAYS =
            Pattern.compile(
                    "PK\3\4.{26}.*\\.npy|\\x93NUMPY|.{6}NDAR|.{4}\\x00{4}\\{", Pattern.DOTALL);

    private static final int HEAD_BYTES = 256;

    final Class<O> outputType;

    private final Translator<I, O> forArrays;

    /** {@code forArrays} is DJL's translator from Input to Output, or null for other types. */
    public ValueTranslator(Class<O> outputType, Translator<I, O> forArrays) {
        this.outputType = outputType;
        this.forArrays = forArrays;
    }

    @Override
    public NDList processInput(TranslatorContext context, I input) throws Exception {
        if (forArrays == null) {
            throw new UnsupportedOperationException("This translator needs a Python model");
        }
        return forArrays.processInput(context, input);
    }

    @Override
    public O processOutput(TranslatorContext context, NDList arrays) throws Exception {
        return forArrays.processOutput(context, arrays);
    }

    @Override
    public Batchifier getBatchifier() {
        return forArrays == null ? null : forArrays.getBatchifier();
    }

    /**
     * Tells whether the input is a request that holds arrays, or asks for them. DJL's translator
     * would round the numbers of JSON, and drop all keys and parts but one, so it gets neither.
     */
    boolean translates(I input) {
        if (forArrays == null) {
            return false;
        }
        Input request = (Input) input;
        String type = request.getProperty("Content-Type", "").toLowerCase(Locale.ROOT);
        if (type.startsWith("application/json") || request.getContent().size() > 1) {
            return false;
        }
        if (type.startsWith("tensor/") || request.getProperty("Accept", "").startsWith("tensor/")) {
            return true;
        }
        BytesSupplier data = request.getData();
        if (data == null || data instanceof NDList || data instanceof NDArray) {
            return data != null;
        }
        byte[] bytes = data.getAsBytes();
        int length = Math.min(bytes.length, HEAD_BYTES);
        String head = new String(bytes, 0, length, StandardCharsets.ISO_8859_1);
        return !type.startsWith("text/") && ARRAYS.matcher(head).lookingAt();
    }
}
