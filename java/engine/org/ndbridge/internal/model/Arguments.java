package org.ndbridge.internal.model;

import ai.djl.modality.Input;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;

import org.ndbridge.internal.array.BridgeArray;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** The values of one call of a model, which may have names. */
public final class Arguments {

    final boolean wantsArrays;

    private final List<?> values;
    private final List<String> names;
    private List<long[][]> lods = List.of();
    private Map<String, String> headers;

    /** A name is null where its value binds by position. */
    public Arguments(List<?> values, List<String> names) {
        this(values, names, false);
    }

    /** With {@code wantsArrays}, a result of nothing but arrays comes as an NDList. */
    public Arguments(List<?> values, List<String> names, boolean wantsArrays) {
        this.values = values;
        this.names = names;
        this.wantsArrays = wantsArrays;
    }

    /** An NDList is a value for each array, DJL's Input is its parts, and the rest is one value. */
    static Arguments of(Object input) {
        if (input instanceof NDList) {
            return ofArrays((NDList) input);
        }
        if (input instanceof Input) {
            return ofRequest((Input) input);
        }
        return input instanceof Arguments
                ? (Arguments) input
                : new Arguments(Collections.singletonList(input), List.of());
    }

    /** Returns the fields of Python's {@code Call}. */
    List<Object> toPlain(ToPython converter) {
        List<Object> plain = new ArrayList<>(values.size());
        for (Object value : values) {
            plain.add(converter.convert(value));
        }
        return Arrays.asList(plain, names, lods, headers);
    }

    private static Arguments ofArrays(NDList arrays) {
        Arguments arguments = new Arguments(arrays, new ArrayList<>(arrays.size()));
        arguments.lods = new ArrayList<>(arrays.size());
        for (NDArray array : arrays) {
            String name = array.getName();
            arguments.names.add(name == null || name.isEmpty() ? null : name);
            boolean isOurs = array instanceof BridgeArray;
            arguments.lods.add(isOurs ? ((BridgeArray) array).getLoD() : new long[0][]);
        }
        return arguments;
    }

    private static Arguments ofRequest(Input request) {
        List<byte[]> parts = new ArrayList<>();
        request.getContent().values().forEach(part -> parts.add(part.getAsBytes()));
        Arguments arguments = new Arguments(parts, request.getContent().keys());
        arguments.headers = request.getProperties();
        return arguments;
    }
}
