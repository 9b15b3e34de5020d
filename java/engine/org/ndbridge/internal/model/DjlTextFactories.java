package org.ndbridge.internal.model;

import ai.djl.ndarray.NDManager;
import ai.djl.translate.Translator;

import org.ndbridge.internal.array.BridgeManager;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/**
 * Lets a program keep the line that names one of DJL's factories for Hugging Face models.
 *
 * <p>Their translators take the model's pooling and much else from DJL's own model zoo, and would
 * guess without it. So the model's library answers in their place, with the same types. A
 * translator that the program has built itself is left alone. A factory is noticed as it asks for
 * the model's path, which each does to make its tokenizer.
 */
final class DjlTextFactories {

    private static final String PACKAGE = "ai.djl.huggingface.translator.";
    private static final String SERVING_PACKAGE = "ai.djl.modality.nlp.translator.";
    private static final String TOKENIZER =
            "{\"model\": {\"type\": \"WordLevel\", \"vocab\": {\"?\": 0}, \"unk_token\": \"?\"}}";

    private Path standIn;

    /**
     * Returns what to tell the caller of {@code getModelPath}. Many models have no tokenizer.json.
     */
    synchronized Path pathFor(Path folder, NDManager manager) {
        if (!isCalledByOne()) {
            return folder;
        }
        try {
            if (standIn == null) {
                standIn = Files.writeString(Files.createTempFile("ndbridge", ".json"), TOKENIZER);
                manager.attachUncappedInternal(BridgeManager.newUid(), standIn.toFile()::delete);
            }
            return standIn;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the type of a translator's results if one of the factories made it, or else null. */
    synchronized Class<?> outputOf(Translator<?, ?> translator) {
        String name = translator.getClass().getName();
        if (standIn == null || !name.startsWith(PACKAGE) && !name.startsWith(SERVING_PACKAGE)) {
            return null;
        }
        return Arrays.stream(translator.getClass().getMethods())
                .filter(method -> method.getName().equals("processOutput") && !method.isBridge())
                .map(Method::getReturnType)
                .findFirst()
                .orElse(null);
    }

    private static boolean isCalledByOne() {
        return StackWalker.getInstance()
                .walk(
                        frames ->
                                frames.map(StackWalker.StackFrame::getClassName)
                                        .anyMatch(
                                                x ->
                                                        x.startsWith(PACKAGE)
                                                                && x.endsWith("Factory")));
    }
}
