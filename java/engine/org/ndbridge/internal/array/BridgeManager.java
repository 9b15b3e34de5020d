package org.ndbridge.internal.array;

import ai.djl.Device;
import ai.djl.engine.Engine;
import ai.djl.ndarray.BaseNDManager;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;

import org.ndbridge.internal.call.ClosedException;
import org.ndbridge.internal.call.EngineServices;
import org.ndbridge.internal.call.Handle;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A node of the manager tree.
 *
 * <p>The arrays that it made are in a plain list, which is much cheaper than DJL's map by uid. An
 * array that has moved, and every other resource, is in that map.
 */
public class BridgeManager extends Factories {

    private static final AtomicLong UIDS = new AtomicLong();

    private static volatile Engine rootEngine;

    private final Engine engine;
    private final List<ManagedArray> made = new ArrayList<>();
    private boolean sealed;

    /** The children that {@link #onDevice} made, by device. */
    private Map<Device, BridgeManager> companions = Map.of();

    private BridgeManager(NDManager parent, Device device, Engine engine) {
        super(parent, device);
        this.engine = engine;
        if (!Device.Type.CPU.equals(this.device.getDeviceType())) {
            EngineServices.checkDevice(this.device.getDeviceType(), this.device.getDeviceId());
        }
    }

    /** Names the engine of arrays that have left their manager. It comes before any manager. */
    public static void setRootEngine(Engine engine) {
        rootEngine = engine;
    }

    /** Returns the parent of all managers, which also has the arrays that have none. */
    static BridgeManager root() {
        return Root.INSTANCE;
    }

    /** Returns a manager that only its user closes. */
    public static NDManager newBase(Device device, Engine engine) {
        return new BridgeManager(root(), device, engine);
    }

    /** Returns a key under which to attach a resource. Older DJL versions offer none. */
    public static String newUid() {
        return "ndbridge-" + UIDS.incrementAndGet();
    }

    synchronized void add(ManagedArray array) {
        if (sealed) {
            throw ClosedException.of("This NDManager is closed");
        }
        if (capped.get()) {
            throw new IllegalStateException("This NDManager is capped");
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

    /** Returns the manager for this one's arrays on another device, and closes with this one. */
    BridgeManager onDevice(Device target) {
        if (parent instanceof BridgeManager && ((BridgeManager) parent).isCompanion(this)) {
            BridgeManager home = (BridgeManager) parent;
            return target.equals(home.device) ? home : home.onDevice(target);
        }
        synchronized (this) {
            BridgeManager known = companions.get(target);
            if (known == null || !known.isOpen()) {
                known = newSubManager(target);
                companions = new HashMap<>(companions);
                companions.put(target, known);
            }
            return known;
        }
    }

    private synchronized boolean isCompanion(BridgeManager child) {
        return companions.get(child.device) == child;
    }

    @Override
    public BridgeManager newSubManager(Device device) {
        BridgeManager child = new BridgeManager(this, device, engine);
        attachUncappedInternal(child.uid, child);
        return child;
    }

    /** DJL's constructor asks for the engine before the field is set. */
    @Override
    public Engine getEngine() {
        return engine == null ? rootEngine : engine;
    }

    @Override
    public List<NDArray> getManagedArrays() {
        List<NDArray> arrays = new ArrayList<>(super.getManagedArrays());
        synchronized (this) {
            arrays.addAll(made);
        }
        return arrays;
    }

    @Override
    public String toString() {
        return String.format(
                "Name: %s Parent Name: %s isOpen: %b Resource size: %d",
                getName(),
                parent == null ? "No Parent" : parent.getName(),
                isOpen(),
                resourceCount());
    }

    @Override
    public void debugDump(int level) {
        System.out.println(
                "    ".repeat(level)
                        + "\\--- NDManager("
                        + uid
                        + ") resource count: "
                        + resourceCount());
        for (AutoCloseable resource : resources.values()) {
            if (resource instanceof BaseNDManager) {
                ((BaseNDManager) resource).debugDump(level + 1);
            }
        }
    }

    private synchronized int resourceCount() {
        return made.size() + resources.size();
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

    /** Holds nothing, so that a Cleaner can release what nobody closed. */
    private static final class Root extends BridgeManager implements SystemNDManager {

        static final Root INSTANCE = new Root();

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
        BridgeManager onDevice(Device target) {
            return newSubManager(target);
        }

        @Override
        public void cap() {}
    }
}
