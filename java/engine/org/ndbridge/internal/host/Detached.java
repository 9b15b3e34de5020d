package org.ndbridge.internal.host;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.util.concurrent.Callable;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;

/**
 * Calls a method of the JDK on another thread, with none of our classes on its stack. A thread that
 * the method starts would inherit our context, and keep this class loader alive.
 */
final class Detached {

    private Detached() {}

    static Future<?> call(Class<?> owner, String name, Object... receiver) {
        ForkJoinPool pool = new ForkJoinPool(1);
        try {
            MethodHandle method = MethodHandles.publicLookup().unreflect(owner.getMethod(name));
            MethodHandle bound = MethodHandles.insertArguments(method, 0, receiver);
            Callable<?> call = MethodHandleProxies.asInterfaceInstance(Callable.class, bound);
            FutureTask<?> task = new FutureTask<>(call);
            pool.execute(task);
            return task;
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        } finally {
            pool.shutdown();
        }
    }
}
