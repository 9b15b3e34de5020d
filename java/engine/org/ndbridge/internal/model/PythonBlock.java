package org.ndbridge.internal.model;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.AbstractSymbolBlock;
import ai.djl.nn.ParameterList;
import ai.djl.training.ParameterStore;
import ai.djl.util.PairList;

import org.ndbridge.internal.array.BridgeArray;
import org.ndbridge.internal.array.BridgeManager;
import org.ndbridge.internal.call.Handle;
import org.ndbridge.internal.call.ModelsServices;
import org.ndbridge.internal.call.Remote;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The block of a model that Python runs. Each DJL Predictor gets a session of its own. */
final class PythonBlock extends AbstractSymbolBlock {

    /** The folder in which the model was found. */
    final Path folder;

    private final Remote model;
    private final PairList<String, Shape> outputs;

    /** By the manager of the parameter store, which is what tells one Predictor from another. */
    private final Map<NDManager, Remote> sessions = new ConcurrentHashMap<>();

    PythonBlock(
            NDManager manager, Path path, String prefix, String name, Map<String, String> options) {
        String location = path.toAbsolutePath().toString();
        ModelsServices.Loaded loaded =
                ModelsServices.loadModel(location, prefix, name, options, gpu(manager));
        model = loaded.model;
        folder = Path.of(loaded.folder);
        PairList<String, Shape> inputs = describe(loaded.inputs);
        inputNames = inputs.keys();
        inputShapes = inputs.valueArray(new Shape[0]);
        outputs = describe(loaded.outputs);
        manager.attachUncappedInternal(BridgeManager.newUid(), this::clear);
    }

    @Override
    protected NDList forwardInternal(
            ParameterStore store,
            NDList inputs,
            boolean training,
            PairList<String, Object> params) {
        List<List<long[]>> lods = new ArrayList<>();
        for (NDArray input : inputs) {
            lods.add(
                    input instanceof BridgeArray
                            ? List.of(((BridgeArray) input).getLoD())
                            : List.of());
        }
        List<ModelsServices.Result> reply =
                ModelsServices.predict(session(store.getManager()), inputs, lods);
        NDManager manager = inputs.isEmpty() ? store.getManager() : inputs.head().getManager();
        List<Handle> handles = new ArrayList<>();
        reply.forEach(result -> handles.add(result.array));
        NDList results = BridgeArray.wrapAll(manager, handles);
        for (int i = 0; i < results.size(); i++) {
            results.get(i).setName(reply.get(i).name);
            ((BridgeArray) results.get(i)).setLoD(reply.get(i).lod.toArray(new long[0][]));
        }
        return results;
    }

    @Override
    public ParameterList getDirectParameters() {
        return new ParameterList();
    }

    @Override
    public PairList<String, Shape> describeOutput() {
        return outputs;
    }

    /** Returns the shapes that the model declares, with -1 for a size that its input decides. */
    @Override
    public Shape[] getOutputShapes(Shape[] inputShapes) {
        return outputs.valueArray(new Shape[0]);
    }

    @Override
    public void clear() {
        model.close();
        sessions.values().forEach(Remote::close);
    }

    private Remote session(NDManager owner) {
        Remote session = sessions.get(owner);
        if (session != null) {
            return session;
        }
        Remote opened = ModelsServices.openSession(model, gpu(owner));
        session = sessions.putIfAbsent(owner, opened);
        if (session != null) {
            opened.close();
            return session;
        }
        Runnable end = () -> sessions.remove(owner).close();
        try {
            owner.attachUncappedInternal(BridgeManager.newUid(), end::run);
        } catch (IllegalStateException e) {
            end.run();
            throw e;
        }
        return opened;
    }

    /** Returns the number of the manager's GPU, or null for the CPU. */
    private static Long gpu(NDManager manager) {
        Device device = manager.getDevice();
        return device.isGpu() ? Long.valueOf(device.getDeviceId()) : null;
    }

    private static PairList<String, Shape> describe(List<ModelsServices.Declared> specs) {
        PairList<String, Shape> described = new PairList<>();
        specs.forEach(spec -> described.add(spec.name, spec.shape));
        return described;
    }
}
