package org.ndbridge.internal.array;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.training.GradientCollector;

import org.ndbridge.host.Releases;
import org.ndbridge.internal.call.GradientServices;
import org.ndbridge.internal.call.Remote;

import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Has Python record ops until it is closed. It belongs to the thread that opened it. */
public final class Collector implements GradientCollector {

    /** The collector of each thread that has not closed it. */
    private static final Map<Long, WeakReference<Remote>> OPEN = new ConcurrentHashMap<>();

    private final long thread = Thread.currentThread().getId();
    private final Remote recording;
    private final WeakReference<Remote> entry;

    /** Opens a collector on this thread, in the place of one that nothing refers to any more. */
    public Collector() {
        WeakReference<Remote> last = OPEN.get(thread);
        if (last != null) {
            Releases.collect(); // Only a collection tells whether it was dropped.
        }
        recording = GradientServices.openCollector(last != null && last.get() == null);
        entry = new WeakReference<>(recording);
        OPEN.put(thread, entry);
    }

    /** Makes a backward pass fail, and not stop in silence, at a model that has no gradient. */
    public static void markWithoutGradient(NDList inputs, NDList outputs) {
        OPEN.values().removeIf(open -> open.get() == null);
        if (OPEN.isEmpty()) {
            return;
        }
        NDList ours = new NDList();
        inputs.stream().filter(BridgeArray.class::isInstance).forEach(ours::add);
        for (NDArray output : outputs) {
            if (output.getDataType().isFloating()) {
                GradientServices.markModelOutput(output, ours);
            }
        }
    }

    @Override
    public void backward(NDArray target) {
        GradientServices.backward(recording, target);
    }

    @Override
    public void zeroGradients() {
        GradientServices.zeroGradients(thread);
    }

    @Override
    public void close() {
        OPEN.remove(thread, entry);
        GradientServices.closeCollector(recording);
        recording.forget();
    }
}
