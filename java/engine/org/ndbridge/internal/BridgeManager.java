package org.ndbridge.internal;

import ai.djl.Device;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;

import java.util.ArrayList;
import java.util.List;

/**
 * A node of the manager tree.
 *
 * <p>The arrays that it made are in a plain list, which is much cheaper than DJL's map by uid. An
 * array that has moved, and every other resource, is in that map.
 */
public class BridgeManager extends Factories {

    /** Holds nothing, so that a Cleaner can release what nobody closed. */
    static final BridgeManager ROOT = new Root();

    private static final Op CHECK_DEVICE = new Op("$check_device");

    private final BridgeEngine engine;
    private final List<ManagedArray> made = new ArrayList<>();
    private boolean sealed;

    BridgeManager(NDManager parent, Device device, BridgeEngine engine) {
        super(parent, device);
        this.engine = engine;
        if (!Device.Type.CPU.equals(this.device.getDeviceType())) {
            CHECK_DEVICE.call(this.device.getDeviceType(), this.device.getDeviceId());
        }
    }

    synchronized void add(ManagedArray array) {
        if (sealed || capped.get()) {
            throw new IllegalStateException("This NDManager is " + (sealed ? "closed" : "capped"));
        }
        array.slot = made.size();
        made.add(array);
    }

    /** Takes an array out of the list, and tells whether it was there. */
    synchronized boolean remove(ManagedArray array) {
        int slot = array.slot;
        if (slot < 0 || slot >= made.size() || made.get(slot) != array) {
            return false;
        }
        ManagedArray moved = made.remove(made.size() - 1);
        if (moved != array) {
            made.set(slot, moved);
            moved.slot = slot;
        }
        array.slot = -1;
        return true;
    }

    @Override
    public NDManager newSubManager(Device device) {
        BridgeManager child = new BridgeManager(this, device, engine);
        attachUncappedInternal(child.uid, child);
        return child;
    }

    /** DJL's constructor asks for the engine before the field is set. */
    @Override
    public Engine getEngine() {
        return engine == null ? BridgeEngine.NDBRIDGE : engine;
    }

    @Override
    public List<NDArray> getManagedArrays() {
        List<NDArray> arrays = new ArrayList<>(super.getManagedArrays());
        synchronized (this) {
            arrays.addAll(made);
        }
        return arrays;
    }

    /** Releases the arrays in one crossing, and leaves the other resources to DJL. */
    @Override
    public void close() {
        List<Handle> handles = new ArrayList<>();
        synchronized (this) {
            sealed = true;
            for (AutoCloseable resource : resources.values()) {
                if (resource instanceof ManagedArray) {
                    made.add((ManagedArray) resource);
                }
            }
            for (ManagedArray array : made) {
                Handle handle = array.surrender();
                if (handle != null) {
                    handles.add(handle);
                }
            }
            made.clear();
        }
        super.close();
        Handle.releaseAll(handles);
    }

    private static final class Root extends BridgeManager implements SystemNDManager {

        Root() {
            super(null, Device.cpu(), null);
        }

        @Override
        synchronized void add(ManagedArray array) {}

        @Override
        public synchronized void attachUncappedInternal(String id, AutoCloseable resource) {}

        @Override
        public void detachInternal(String id) {}

        @Override
        public void cap() {}
    }
}
