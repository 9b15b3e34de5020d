package org.ndbridge;

import ai.djl.Model;
import ai.djl.modality.Input;
import ai.djl.modality.Output;
import ai.djl.translate.DefaultTranslatorFactory;
import ai.djl.translate.NoopServingTranslatorFactory;
import ai.djl.translate.TranslateException;
import ai.djl.translate.Translator;
import ai.djl.translate.TranslatorFactory;
import ai.djl.util.Pair;

import org.ndbridge.internal.model.PythonBlock;
import org.ndbridge.internal.model.ValueTranslator;

import java.lang.reflect.Type;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * Lets a Python model take and return any Java type: text, numbers, arrays, lists, maps, records.
 *
 * <p>A Criteria finds it unasked for a model in a folder, an archive or a jar. For a model that is
 * downloaded, give one to {@code optTranslatorFactory}.
 */
public final class PythonTranslatorFactory implements TranslatorFactory {

    /** Makes the factory. */
    public PythonTranslatorFactory() {}

    @Override
    public Set<Pair<Type, Type>> getSupportedTypes() {
        return Set.of(new Pair<>(Object.class, Object.class));
    }

    @Override
    public boolean isSupported(Class<?> input, Class<?> output) {
        return true;
    }

    /**
     * Where DJL has a translator of its own for the types, as for Classifications, that is used.
     */
    @Override
    public <I, O> Translator<I, O> newInstance(
            Class<I> input, Class<O> output, Model model, Map<String, ?> arguments)
            throws TranslateException {
        PythonBlock block =
                model.getBlock() instanceof PythonBlock ? (PythonBlock) model.getBlock() : null;
        if (block != null && (block.isHandler() || block.readsPages())) {
            return new ValueTranslator<>(output, null);
        }
        if (block != null && !block.task().isEmpty()) {
            block.checkTypes(input, output);
            return new ValueTranslator<>(output, null);
        }
        boolean isPython = block != null && block.takesValues();
        TranslatorFactory standard = new DefaultTranslatorFactory();
        if (!standard.isSupported(input, output)) {
            if (!isPython) {
                throw new TranslateException(
                        "These types need a translator, unless this is a Python model and has the"
                                + " option runtime=python");
            }
            return new ValueTranslator<>(output, null);
        }
        Map<String, Object> others = new HashMap<>(arguments);
        others.remove("translatorFactory", PythonTranslatorFactory.class.getName());
        Translator<I, O> translator = standard.newInstance(input, output, model, others);
        boolean takesOnlyArrays =
                input == Input.class
                        && output == Output.class
                        && translator.getClass().getEnclosingClass()
                                == NoopServingTranslatorFactory.class;
        return isPython && takesOnlyArrays ? new ValueTranslator<>(output, translator) : translator;
    }
}
