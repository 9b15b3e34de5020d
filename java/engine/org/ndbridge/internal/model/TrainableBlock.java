package org.ndbridge.internal.model;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.AbstractBlock;
import ai.djl.nn.Parameter;
import ai.djl.nn.SymbolBlock;
import ai.djl.training.ParameterStore;
import ai.djl.util.PairList;

import org.ndbridge.internal.array.BridgeArray;
import org.ndbridge.internal.array.BridgeManager;
import org.ndbridge.internal.call.Remote;
import org.ndbridge.internal.call.TuningServices;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The block of a Paddle model that was loaded with trainParam: its weights are Parameters. */
final class TrainableBlock extends AbstractBlock implements SymbolBlock {

    private final Remote model;
    private final PairList<String, Shape> outputs;

    /** Takes over the model and its weights, which close with {@code manager}. */
    TrainableBlock(NDManager manager, TuningServices.Trainable loaded) {
        model = loaded.model;
        PairList<String, Shape> inputs = describe(loaded.inputs);
        inputNames = inputs.keys();
        inputShapes = inputs.valueArray(new Shape[0]);
        outputs = describe(loaded.outputs);
        NDList weights = BridgeArray.wrapAll(manager, loaded.weights);
        for (int i = 0; i < weights.size(); i++) {
            Parameter.Builder builder = Parameter.builder().setName(loaded.names.get(i));
            Parameter parameter = addParameter(builder.setType(Parameter.Type.WEIGHT).build());
            parameter.setArray(weights.get(i));
            parameter.freeze(false);
        }
        manager.attachUncappedInternal(BridgeManager.newUid(), model);
    }

    /** Writes the program and the present weights, in Paddle's format. */
    void save(Path target, String name) throws IOException {
        Files.createDirectories(target);
        TuningServices.save(model, target.toAbsolutePath().toString(), name, weights());
    }

    @Override
    protected NDList forwardInternal(
            ParameterStore store,
            NDList inputs,
            boolean training,
            PairList<String, Object> params) {
        NDManager manager = inputs.isEmpty() ? store.getManager() : inputs.head().getManager();
        NDList weights = new NDList();
        for (Parameter parameter : parameters.values()) {
            weights.add(store.getValue(parameter, manager.getDevice(), training));
        }
        List<String> names = new ArrayList<>();
        for (NDArray input : inputs) {
            names.add(input.getName());
        }
        NDList results =
                BridgeArray.wrapAll(manager, TuningServices.forward(model, inputs, names, weights));
        for (int i = 0; i < results.size(); i++) {
            results.get(i).setName(outputs.keyAt(i));
        }
        return results;
    }

    @Override
    public PairList<String, Shape> describeOutput() {
        return outputs;
    }

    /** Runs the model once, because what it declares may leave sizes open. */
    @Override
    public Shape[] getOutputShapes(Shape[] shapes) {
        return TuningServices.outputShapes(model, List.of(shapes), weights()).toArray(new Shape[0]);
    }

    @Override
    public void clear() {
        super.clear();
        model.close();
    }

    private NDList weights() {
        NDList weights = new NDList();
        parameters.values().forEach(parameter -> weights.add(parameter.getArray()));
        return weights;
    }

    private static PairList<String, Shape> describe(List<TuningServices.Port> ports) {
        PairList<String, Shape> described = new PairList<>();
        ports.forEach(port -> described.add(port.name, port.shape));
        return described;
    }
}
