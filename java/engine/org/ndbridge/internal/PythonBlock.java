package org.ndbridge.internal;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.AbstractSymbolBlock;
import ai.djl.nn.ParameterList;
import ai.djl.training.ParameterStore;
import ai.djl.util.PairList;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The block of a model that Python runs. Each DJL Predictor gets a session of its own. */
final class PythonBlock extends AbstractSymbolBlock {

    private static final Op LOAD = new Op("$load_model");
    private static final Op OPEN_SESSION = new Op("$open_session");
    private static final Op PREDICT = new Op("$predict");

    /** The folder in which the model was found. */
    final Path folder;

    private final Remote model;
    private final PairList<String, Shape> outputs;

    /** By the manager of the parameter store, which is what tells one Predictor from another. */
    private final Map<NDManager, Remote> sessions = new ConcurrentHashMap<>();

    PythonBlock(
            NDManager manager, Path path, String prefix, String name, Map<String, String> options) {
        String location = path.toAbsolutePath().toString();
        List<?> reply = (List<?>) LOAD.call(location, prefix, name, options, gpu(manager));
        model = new Remote(reply.get(0));
        folder = Path.of((String) reply.get(1));
        PairList<String, Shape> inputs = describe(reply.get(2));
        inputNames = inputs.keys();
        inputShapes = inputs.valueArray(new Shape[0]);
        outputs = describe(reply.get(3));
        manager.attachUncappedInternal(NDManager.nextUid(), this::clear);
    }

    @Override
    protected NDList forwardInternal(
            ParameterStore store,
            NDList inputs,
            boolean training,
            PairList<String, Object> params) {
        long[][][] lods = new long[inputs.size()][0][];
        for (int i = 0; i < lods.length; i++) {
            if (inputs.get(i) instanceof BridgeArray) {
                lods[i] = ((BridgeArray) inputs.get(i)).getLoD();
            }
        }
        List<?> reply = (List<?>) session(store.getManager()).call(PREDICT, inputs, lods);
        NDManager manager = inputs.isEmpty() ? store.getManager() : inputs.head().getManager();
        List<Object> handles = new ArrayList<>();
        for (int at = 1; at < reply.size(); at += 3) {
            handles.add(reply.get(at));
        }
        NDList results = BridgeArray.wrapAll(manager, handles);
        for (int i = 0; i < results.size(); i++) {
            NDArray result = results.get(i);
            result.setName((String) reply.get(3 * i));
            List<?> levels = (List<?>) reply.get(3 * i + 2);
            if (!levels.isEmpty()) {
                ((BridgeArray) result)
                        .setLoD(levels.stream().map(Decoder::longs).toArray(long[][]::new));
            }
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
        Remote opened = new Remote(model.call(OPEN_SESSION, gpu(owner)));
        session = sessions.putIfAbsent(owner, opened);
        if (session != null) {
            opened.close();
            return session;
        }
        Runnable end = () -> sessions.remove(owner).close();
        try {
            owner.attachUncappedInternal(NDManager.nextUid(), end::run);
        } catch (IllegalStateException e) {
            end.run();
            throw e;
        }
        return opened;
    }

    /** Returns the number of the manager's GPU, or null for the CPU. */
    private static Integer gpu(NDManager manager) {
        Device device = manager.getDevice();
        return device.isGpu() ? device.getDeviceId() : null;
    }

    private static PairList<String, Shape> describe(Object specs) {
        PairList<String, Shape> described = new PairList<>();
        for (Object spec : (List<?>) specs) {
            List<?> fields = (List<?>) spec;
            described.add((String) fields.get(0), new Shape(Decoder.longs(fields.get(1))));
        }
        return described;
    }
}
