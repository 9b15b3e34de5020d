package org.ndbridge.internal.model;

import ai.djl.Device;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Parameter;
import ai.djl.nn.ParameterList;
import ai.djl.training.ParameterStore;

import org.ndbridge.internal.array.BridgeArray;
import org.ndbridge.internal.call.Remote;
import org.ndbridge.internal.call.TuningServices;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The weights of a model as Parameters. Only one that was loaded with trainParam has any. */
final class Weights {

    final ParameterList parameters = new ParameterList();

    private final Remote model;

    /** Takes over the model's weights, which close with {@code manager}. */
    Weights(NDManager manager, Remote model) {
        this.model = model;
        TuningServices.Weights taken = TuningServices.takeWeights(model);
        NDList arrays = BridgeArray.wrapAll(manager, taken.arrays);
        for (int i = 0; i < arrays.size(); i++) {
            String name = taken.names.get(i);
            Parameter parameter =
                    Parameter.builder().setName(name).setType(Parameter.Type.WEIGHT).build();
            parameter.setArray(arrays.get(i));
            parameter.freeze(false);
            parameters.add(name, parameter);
        }
    }

    /** Returns the values of a call: the inputs, and then the weights. */
    NDList after(NDList inputs, ParameterStore store, boolean training) {
        NDList values = new NDList(inputs);
        Device device = store.getManager().getDevice();
        parameters.values().forEach(each -> values.add(store.getValue(each, device, training)));
        return values;
    }

    /** Writes the model with the present weights, in its own format. */
    void save(Path folder, String name) throws IOException {
        Files.createDirectories(folder);
        TuningServices.save(model, folder.toAbsolutePath().toString(), name, arrays());
    }

    /** Runs the model once, to see what it gives for inputs of these shapes. */
    Shape[] outputShapes(Shape[] shapes) {
        return TuningServices.outputShapes(model, List.of(shapes), arrays()).toArray(new Shape[0]);
    }

    private NDList arrays() {
        NDList arrays = new NDList();
        parameters.values().forEach(parameter -> arrays.add(parameter.getArray()));
        return arrays;
    }
}
