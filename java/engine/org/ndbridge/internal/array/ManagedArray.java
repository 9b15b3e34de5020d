package org.ndbridge.internal.array;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDScope;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;

import org.ndbridge.internal.call.ClosedException;
import org.ndbridge.internal.call.Handle;
import org.ndbridge.internal.call.Incoming;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/** The lifetime of an array: its handle, its manager, and how it moves and closes. */
public abstract class ManagedArray extends ArrayOps implements Handle.Owner {

    private static final VarHandle OPEN;

    static {
        try {
            OPEN = MethodHandles.lookup().findVarHandle(ManagedArray.class, "open", Handle.class);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    /** Where the array is in the list of the manager that made it, or -1 once it has left. */
    int slot = -1;

    /** The handle, until the array is closed. */
    private volatile Handle open;

    /** The same handle, which still tells shape and dtype afterwards. */
    private Handle last;

    private final History history;
    private final Device device;
    private NDManager manager;
    private volatile Shape shape;
    private String name;
    private String uid;

    /** Takes over {@code handle}. The array is whole once {@link #join} has returned. */
    ManagedArray(NDManager manager, Handle handle) {
        this.manager = manager;
        device = manager.getDevice();
        last = handle;
        open = handle;
        history = History.ENABLED ? new History(handle) : null;
    }

    /** Attaches a new array to its manager and scope, or releases it if the manager refuses. */
    final void join() {
        try {
            if (manager instanceof BridgeManager) {
                ((BridgeManager) manager).add(this);
            } else {
                manager.attachInternal(getUid(), this);
            }
        } catch (IllegalStateException e) {
            surrender().release();
            throw e;
        }
        NDScope.register(this);
    }

    @Override
    public final Handle handle() {
        Handle handle = open;
        if (handle == null) {
            throw closedError();
        }
        return handle;
    }

    /**
     * Marks the array closed. The caller owns the handle, which is null if it was closed before.
     */
    final Handle surrender() {
        Handle handle = (Handle) OPEN.getAndSet(this, (Handle) null);
        if (history != null && handle != null) {
            history.noteClose();
        }
        return handle;
    }

    @Override
    public void close() {
        Handle handle = surrender();
        if (handle != null) {
            leave();
            handle.release();
        }
    }

    @Override
    public boolean isReleased() {
        return open == null;
    }

    @Override
    public void intern(NDArray replaced) {
        Handle old = handle();
        if (replaced == this) {
            return;
        }
        Handle taken;
        if (replaced instanceof ManagedArray) {
            ManagedArray other = (ManagedArray) replaced;
            taken = other.surrender();
            if (taken == null) {
                throw other.closedError();
            }
            other.leave();
        } else {
            taken = Incoming.copyOf(replaced);
            replaced.close();
        }
        if (!OPEN.compareAndSet(this, old, taken)) {
            taken.release();
            throw ClosedException.of("Another thread closed or replaced this NDArray");
        }
        last = taken;
        shape = null;
        old.release();
    }

    @Override
    public void attach(NDManager target) {
        move(target, () -> target.attachInternal(getUid(), this));
    }

    @Override
    public void returnResource(NDManager target) {
        move(target, () -> target.attachUncappedInternal(getUid(), this));
    }

    @Override
    public void tempAttach(NDManager target) {
        NDManager original = manager;
        move(target, () -> target.tempAttachInternal(original, getUid(), this));
    }

    @Override
    public void detach() {
        leave();
        manager = BridgeManager.root();
    }

    @Override
    public NDManager getManager() {
        return manager;
    }

    @Override
    public String getName() {
        return name;
    }

    @Override
    public void setName(String name) {
        this.name = name;
    }

    @Override
    public synchronized String getUid() {
        if (uid == null) {
            uid = BridgeManager.newUid();
        }
        return uid;
    }

    @Override
    public DataType getDataType() {
        return last.dataType;
    }

    @Override
    public Device getDevice() {
        return device;
    }

    @Override
    public Shape getShape() {
        Shape known = shape;
        if (known == null) {
            known = new Shape(last.sizes.clone());
            shape = known;
        }
        return known;
    }

    @Override
    public SparseFormat getSparseFormat() {
        return last.format;
    }

    /** Joins the target first, so that an array which it refuses stays where it was. */
    private void move(NDManager target, Runnable join) {
        if (target == manager) {
            return;
        }
        if (!isReleased()) {
            join.run();
        }
        leave();
        manager = target;
    }

    private void leave() {
        boolean listed = manager instanceof BridgeManager && ((BridgeManager) manager).remove(this);
        if (!listed) {
            manager.detachInternal(getUid());
        }
    }

    private IllegalStateException closedError() {
        String where = history == null ? " Set NDBRIDGE_GUARD=1 to see where." : history.toString();
        return ClosedException.of("This NDArray is closed." + where);
    }
}
