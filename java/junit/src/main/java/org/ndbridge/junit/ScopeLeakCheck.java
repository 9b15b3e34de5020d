package org.ndbridge.junit;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDScope;

import java.lang.reflect.Field;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * A leak check for any engine, which fails as it closes if an array that this thread has made since
 * is open. DJL has each new array of a thread register with its scope.
 */
public final class ScopeLeakCheck implements AutoCloseable {

    private final NDScope scope = new NDScope();

    /** Starts to note the arrays of this thread. */
    public ScopeLeakCheck() {}

    @Override
    public void close() throws ReflectiveOperationException {
        try (scope) {
            Field resources = NDScope.class.getDeclaredField("resources"); // It has no getter.
            resources.setAccessible(true);
            Map<?, ?> made = (Map<?, ?>) resources.get(scope);
            List<String> open =
                    made.keySet().stream()
                            .map(NDArray.class::cast)
                            .filter(array -> !array.isReleased())
                            .map(array -> array.getShape() + " " + array.getDataType())
                            .collect(Collectors.toList());
            made.clear(); // A check closes nothing: the arrays may be in use.
            if (!open.isEmpty()) {
                throw new AssertionError("These arrays are still open: " + open);
            }
        }
    }
}
