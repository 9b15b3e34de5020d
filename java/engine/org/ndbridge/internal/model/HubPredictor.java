package org.ndbridge.internal.model;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.modality.Classifications;
import ai.djl.modality.Input;
import ai.djl.modality.cv.output.BoundingBox;
import ai.djl.modality.cv.output.DetectedObjects;
import ai.djl.modality.cv.output.Rectangle;
import ai.djl.ndarray.NDList;
import ai.djl.translate.TranslateException;
import ai.djl.util.JsonUtils;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Runs a model of the hub with the types of DJL's translators. Most of those are made of their
 * fields, as any class is. This converts the rest.
 */
final class HubPredictor<I, O> extends ValuePredictor<I, O> {

    private final String task;
    private final Class<O> type;
    private final boolean showsAll;

    HubPredictor(Model model, ValueTranslator<I, O> translator, Device device) {
        super(model, translator, device);
        task = ((PythonBlock) block).task();
        type = translator.outputType;
        showsAll = model.getProperty("topK") != null;
    }

    @Override
    Object toPython(I input) throws TranslateException {
        if (input instanceof Arguments || input instanceof Input || input instanceof NDList) {
            return input;
        }
        boolean streams = type == Stream.class || type == Iterator.class || type == Iterable.class;
        if (streams && task.equals(HubTypes.GENERATION)) {
            return with(input, "stream");
        }
        if (task.equals(HubTypes.ENTITIES) || task.equals(HubTypes.ANSWERS)) {
            return with(input, "utf16");
        }
        return contentOf(input);
    }

    @Override
    Class<?> typeFromPython() {
        if (type == Classifications.class || type == DetectedObjects.class) {
            return Classes.class;
        }
        return type == String.class && task.equals(HubTypes.ANSWERS) ? Object.class : type;
    }

    @Override
    @SuppressWarnings("unchecked")
    O fromPython(Object result) {
        if (result instanceof Classes) {
            Classifications classes = ((Classes) result).toDjl();
            if (showsAll) {
                classes.setTopK(classes.getClassNames().size());
            }
            return type.cast(classes);
        }
        return (O)
                (type == String.class && result instanceof Map
                        ? JsonUtils.GSON.toJson(result)
                        : result);
    }

    private static Arguments with(Object input, String setting) {
        return new Arguments(Arrays.asList(input, true), Arrays.asList(null, setting));
    }

    /** The columns of a classification or a detection, or those of a zero-shot result. */
    private static final class Classes {

        private Optional<List<String>> className;
        private Optional<double[]> probability;
        private Optional<List<double[]>> box;
        private Optional<List<String>> labels;
        private Optional<double[]> scores;

        Classifications toDjl() {
            List<String> names = className.or(() -> labels).orElseThrow(Classes::misfit);
            List<Double> shares =
                    Arrays.stream(probability.or(() -> scores).orElseThrow(Classes::misfit))
                            .boxed()
                            .collect(Collectors.toList());
            if (box.isEmpty()) {
                return new Classifications(names, shares);
            }
            List<BoundingBox> boxes = new ArrayList<>();
            box.get()
                    .forEach(
                            sides ->
                                    boxes.add(
                                            new Rectangle(sides[0], sides[1], sides[2], sides[3])));
            return new DetectedObjects(names, shares, boxes);
        }

        private static IllegalArgumentException misfit() {
            return new IllegalArgumentException("The model's result has no classes");
        }
    }
}
