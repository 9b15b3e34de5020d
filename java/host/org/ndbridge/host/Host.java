package org.ndbridge.host;

import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * What a process has only one of: the link to its Python. Not part of the public API.
 *
 * <p>The native library carries this package and defines it in the bootstrap loader. JPype never
 * lets go of a class that it has seen, so only JDK types pass through here, and any class loader
 * that uses the engine can still be collected.
 */
public final class Host {

    /** Each begins to close an open model as the JVM ends, and returns the wait for that. */
    public static final Set<Supplier<Runnable>> AT_EXIT = ConcurrentHashMap.newKeySet();

    /** The version of the Python package, once that is connected. */
    public static volatile String version;

    /** Throws what interrupted a call, in the form that JPype turns back into Python's own. */
    public static volatile Runnable interruption;

    /** Takes the level, logger name and text of each Python log record. */
    public static volatile WeakReference<Consumer<String[]>> log = new WeakReference<>(null);

    private static final Map<Long, Object[]> SLOTS = new ConcurrentHashMap<>();

    private static volatile Runnable last;

    private Host() {}

    /**
     * Has Python answer the request in a channel's buffer, which may move and grow.
     *
     * @param caller the id of the thread that the call is for, which takes turns with others
     * @param stackBytes how much stack this thread must have left, or nothing is done
     * @return the buffer's capacity, or a negative status of {@link Protocol}
     */
    public static native int call(long channel, long caller, int stackBytes);

    /**
     * Lets go of the GIL if JPype has kept it on this thread, as it does for toString and for a
     * class's initializer. Call it before waiting for a thread that runs Python.
     *
     * @return what {@link #restoreGil} must then be given
     */
    public static native long releaseGil();

    /** Undoes {@link #releaseGil}. */
    public static native void restoreGil(long state);

    /** Returns a channel's buffer with a new capacity. Earlier views of it are then invalid. */
    public static native ByteBuffer resize(long channel, int capacity);

    /** Returns a buffer over memory that it does not hold. */
    public static native ByteBuffer window(long address, int size);

    /** Returns the address of a direct buffer's first byte. */
    public static native long address(ByteBuffer buffer);

    /** Starts Python and runs a script, once. Returns why it could not, or null. */
    public static native String startPython(byte[] library, byte[] executable, byte[] script);

    /** Tells whether any copy of Netty in this JVM has pooled memory. */
    static native boolean hasNettyPool();

    static native Object read(Field field, Object target);

    static native void write(Field field, Object target, Object value);

    private static native long newChannel();

    private static native Object readStatic(Field field, Class<?> owner);

    /** Starts the engine's threads, and lets calls begin. */
    public static void connect(String packageVersion) {
        Releases.start();
        EngineThread.keepOneIdle();
        version = packageVersion;
    }

    /** Returns the address of a new channel. No Python runs here: the stack may be nearly full. */
    public static long openChannel(Object[] slot) {
        long channel = newChannel();
        if (channel == 0) {
            throw new OutOfMemoryError("There is no native memory for a call");
        }
        SLOTS.put(channel, slot);
        return channel;
    }

    /** Gives Python the slot of a channel, during its first call. */
    public static Object[] slotOf(long channel) {
        return SLOTS.get(channel);
    }

    /**
     * Removes JPype's shutdown hook, which interrupts the application's own hooks and cuts them off
     * from Python.
     *
     * @param runLast whether to run it after them, which a Python that outlives the JVM needs
     */
    public static void removeJpypeHook(boolean runLast) throws ClassNotFoundException {
        Class<?> registry = Class.forName("java.lang.ApplicationShutdownHooks");
        List<Object> hooks;
        synchronized (registry) {
            Map<?, ?> all = (Map<?, ?>) readStatic(field(registry, "hooks"), registry);
            hooks = new ArrayList<>(all.keySet());
        }
        for (Object hook : hooks) {
            Runnable task = taskOf(hook);
            if (task != null && task.getClass().getName().startsWith("org.jpype.JPypeContext")) {
                Runtime.getRuntime().removeShutdownHook((Thread) hook);
                last = runLast ? task : null;
            }
        }
    }

    /** Passes a Python log record to the class loader that connected last. */
    public static void publish(String level, String logger, String text) {
        Consumer<String[]> consumer = log.get();
        if (consumer != null) {
            consumer.accept(new String[] {level, logger, text});
        }
    }

    /** Called by the native library after the shutdown hooks, which may still use the models. */
    static void closeModels() {
        List<Runnable> waits = new ArrayList<>();
        AT_EXIT.forEach(model -> waits.add(model.get()));
        waits.forEach(Runnable::run);
    }

    /** Called by the native library as the JVM dies. */
    static void finish() {
        if (last != null) {
            last.run();
        }
    }

    private static Runnable taskOf(Object thread) {
        Field holder = field(Thread.class, "holder"); // Since Java 19.
        Object owner = holder == null ? thread : read(holder, thread);
        Field task =
                holder == null ? field(Thread.class, "target") : field(holder.getType(), "task");
        return task == null || owner == null ? null : (Runnable) read(task, owner);
    }

    /** Returns a field for {@link #read}, or null if this JDK has none of that name. */
    static Field field(Class<?> owner, String name) {
        try {
            return owner.getDeclaredField(name);
        } catch (NoSuchFieldException e) {
            return null;
        }
    }
}
