package org.ndbridge.internal.model;

import ai.djl.Device;
import ai.djl.inference.streaming.StreamingBlock;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.AbstractSymbolBlock;
import ai.djl.nn.Parameter;
import ai.djl.nn.ParameterList;
import ai.djl.training.ParameterStore;
import ai.djl.util.PairList;

import org.ndbridge.ModelCounts;
import org.ndbridge.internal.array.BridgeManager;
import org.ndbridge.internal.array.Collector;
import org.ndbridge.internal.call.ModelsServices;

import java.io.IOException;
import java.lang.ref.Cleaner;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The block of a model that Python runs. Each DJL Predictor gets a session of its own. */
public final class PythonBlock extends AbstractSymbolBlock implements StreamingBlock {

    /** An input or an output. Its shape and data type are null where they are not declared. */
    public static final class Spec {

        public final String name;
        public final Shape shape;
        public final DataType dataType;

        private Spec(ModelsServices.Declared declared) {
            name = declared.name;
            shape = declared.shape;
            String type = declared.dtype;
            dataType = type == null ? null : DataType.valueOf(type.toUpperCase(Locale.ROOT));
        }
    }

    /** Closes the models and streams that Java has collected. */
    static final Cleaner CLEANER = Cleaner.create();

    final DjlTextFactories textFactories = new DjlTextFactories();

    private final OpenModel model;
    private final ModelsServices.Loaded loaded;
    private final PairList<String, Shape> outputs;
    private final Weights weights;

    /** By the manager of the parameter store, which is what tells one Predictor from another. */
    private final Map<NDManager, Session> sessions = new ConcurrentHashMap<>();

    /** Takes over the model, which closes with the manager. */
    PythonBlock(NDManager manager, OpenModel model) {
        this.model = model;
        loaded = model.loaded;
        CLEANER.register(this, model.queue::close);
        PairList<String, Shape> inputs = shapes(loaded.inputs);
        inputNames = inputs.keys();
        inputShapes = inputs.valueArray(new Shape[0]);
        outputs = shapes(loaded.outputs);
        weights = new Weights(manager, model.prepared.model);
        manager.attachUncappedInternal(BridgeManager.newUid(), this::clear);
    }

    /** Returns what a Paddle model declares, or the parameters of a Python model's callable. */
    public List<Spec> inputSpecs() {
        return loaded.inputs.stream().map(Spec::new).collect(Collectors.toList());
    }

    public List<Spec> outputSpecs() {
        return loaded.outputs.stream().map(Spec::new).collect(Collectors.toList());
    }

    public ModelCounts counts() {
        return model.counts;
    }

    /** Tells whether the model is Python code, which takes more than arrays. */
    public boolean takesValues() {
        return !loaded.kind.equals("arrays");
    }

    /** Returns what a model of the hub does, such as embedding, and for any other an empty text. */
    public String task() {
        return loaded.task;
    }

    /** Refuses, for a model of the hub, the types of another task. */
    public void checkTypes(Class<?> input, Class<?> output) {
        HubTypes.check(loaded.task, input, output);
    }

    /** Tells whether the model is a djl-serving handler. */
    public boolean isHandler() {
        return loaded.kind.equals("handler");
    }

    /** Tells whether the model is OCR. */
    public boolean readsPages() {
        return loaded.kind.equals("pages");
    }

    /** Tells whether the model's callable is declared as a generator. */
    public boolean streams() {
        return loaded.streams;
    }

    /** Tells whether the model was loaded with trainParam, and so has Parameters. */
    boolean learns() {
        return !weights.parameters.isEmpty();
    }

    /** Writes a model that learns, in its own format. */
    void save(Path folder, String name) throws IOException {
        weights.save(folder, name);
    }

    @Override
    protected NDList forwardInternal(
            ParameterStore store,
            NDList inputs,
            boolean training,
            PairList<String, Object> params) {
        NDList values = weights.after(inputs, store, training);
        NDList results = session(store.getManager()).predict(values, NDList.class, null);
        if (!learns()) {
            Collector.markWithoutGradient(inputs, results);
        }
        return results;
    }

    @Override
    public Items<NDList> forwardStreamIter(
            ParameterStore store,
            NDList inputs,
            boolean training,
            PairList<String, Object> params) {
        return session(store.getManager()).streamArrays(weights.after(inputs, store, training));
    }

    /** DJL's own stream would leave the generator open when it is closed. */
    @Override
    public Stream<NDList> forwardStream(
            ParameterStore store,
            NDList inputs,
            boolean training,
            PairList<String, Object> params) {
        return forwardStreamIter(store, inputs, training, params).stream();
    }

    @Override
    public ParameterList getDirectParameters() {
        return new ParameterList(weights.parameters.keys(), weights.parameters.values());
    }

    @Override
    public PairList<String, Shape> describeOutput() {
        return outputs;
    }

    /**
     * Returns the shapes that the model declares, with -1 for a size that its input decides. One
     * that learns is run instead, as the blocks after it need their sizes.
     */
    @Override
    public Shape[] getOutputShapes(Shape[] inputShapes) {
        return learns() ? weights.outputShapes(inputShapes) : outputs.valueArray(new Shape[0]);
    }

    @Override
    public void clear() {
        model.close();
        sessions.values().forEach(Session::close);
        weights.parameters.values().forEach(Parameter::close);
    }

    /** Returns the folder in which the model was found. */
    Path folder() {
        return Path.of(loaded.folder);
    }

    /** Returns the session that lasts until {@code owner} is closed. */
    Session session(NDManager owner) {
        Session session = sessions.get(owner);
        if (session != null) {
            return session;
        }
        Session made = new Session(model, owner);
        session = sessions.putIfAbsent(owner, made);
        if (session != null) {
            return session;
        }
        Runnable end = () -> sessions.remove(owner).close();
        try {
            owner.attachUncappedInternal(BridgeManager.newUid(), end::run);
        } catch (IllegalStateException e) {
            end.run();
            throw e;
        }
        return made;
    }

    /** Returns the number of the manager's GPU, or null for the CPU. */
    static Long gpu(NDManager manager) {
        Device device = manager.getDevice();
        return device.isGpu() ? Long.valueOf(device.getDeviceId()) : null;
    }

    private static PairList<String, Shape> shapes(List<ModelsServices.Declared> specs) {
        PairList<String, Shape> shapes = new PairList<>();
        specs.stream().filter(spec -> spec.shape != null).forEach(s -> shapes.add(s.name, s.shape));
        return shapes;
    }
}
