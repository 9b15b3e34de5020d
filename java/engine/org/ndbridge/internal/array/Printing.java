package org.ndbridge.internal.array;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.internal.NDFormat;
import ai.djl.ndarray.types.DataType;

import org.ndbridge.internal.call.Ops;

/** Prints an array too large to show whole as DJL does, but without reading all its elements. */
final class Printing {

    private Printing() {}

    /** Returns the description of {@code array}, and its first {@code count} elements. */
    static String start(BridgeArray array, int count) {
        String description = NDFormat.format(array, 0, 0, 0, 0, false).lines().findFirst().get();
        String elements = "";
        if (count > 0 && array.getDataType() != DataType.COMPLEX64) {
            try (NDArray head = BridgeArray.wrap(BridgeManager.root(), Ops._head(array, count))) {
                // A depth of 0 gives the elements in one row, between braces.
                String flat = NDFormat.format(head, count, 0, 1, count, true);
                elements = flat.substring(flat.indexOf('{') + 1, flat.lastIndexOf('}')) + ", ";
            }
        }
        long rest = array.size() - (elements.isEmpty() ? 0 : count);
        return String.format(
                "%s%nExceed max print size:%n{%s... %d more}%n", description, elements, rest);
    }
}
