package org.ndbridge.internal.array;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDArrayIndexer;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.index.dim.NDIndexBooleans;
import ai.djl.ndarray.index.dim.NDIndexElement;
import ai.djl.ndarray.index.dim.NDIndexFixed;
import ai.djl.ndarray.index.dim.NDIndexNull;
import ai.djl.ndarray.index.dim.NDIndexPick;
import ai.djl.ndarray.index.dim.NDIndexSlice;
import ai.djl.ndarray.index.dim.NDIndexTake;
import ai.djl.ndarray.index.full.NDIndexFullPick;
import ai.djl.ndarray.index.full.NDIndexFullSlice;
import ai.djl.ndarray.index.full.NDIndexFullTake;
import ai.djl.ndarray.types.DataType;

import org.ndbridge.internal.call.Encoder;
import org.ndbridge.internal.call.Handle;
import org.ndbridge.internal.call.Ops;
import org.ndbridge.internal.call.Scalar;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Passes an NDIndex to Python element by element. DJL's own reading of it, NDIndexFullSlice, throws
 * on {@code ::-1} and miscounts bounds that are out of range.
 */
final class Indexer extends NDArrayIndexer {

    private static final NDIndexSlice ALL = new NDIndexSlice(null, null, null);

    private final NDManager manager;

    Indexer(NDManager manager) {
        this.manager = manager;
    }

    static void assign(BridgeArray array, List<Object> index, Object value) {
        Ops._assign(array, index, value);
    }

    @Override
    public NDArray get(NDArray array, NDIndex index) {
        NDIndexFullPick pick = pickOf(array, index);
        if (pick != null) {
            return get(array, pick);
        }
        try (Masks masks = new Masks()) {
            return get(array, items(index, masks));
        }
    }

    @Override
    public NDArray get(NDArray array, NDIndexFullPick pick) {
        return BridgeArray.wrap(manager, Ops.pick(array, pick.getIndices(), pick.getAxis()));
    }

    @Override
    public NDArray get(NDArray array, NDIndexFullTake take) {
        List<Object> items = new ArrayList<>(Collections.nCopies(take.getAxis(), ALL));
        items.add(take.getIndices());
        return get(array, items);
    }

    @Override
    public NDArray get(NDArray array, NDIndexFullSlice slice) {
        return get(array, items(slice));
    }

    private NDArray get(NDArray array, List<Object> items) {
        return BridgeArray.wrap(
                manager, PaddleHabits.viewOrCopy(manager, Ops._index(array, items)));
    }

    @Override
    public void set(NDArray array, NDIndex index, Object value) {
        if (!(value instanceof Number || value instanceof NDArray)) {
            throw new IllegalArgumentException("Only a Number or an NDArray can be assigned");
        }
        Object operand = value instanceof Number ? new Scalar((Number) value) : value;
        NDIndexFullPick pick = pickOf(array, index);
        if (pick != null) {
            Ops._assignPicked(own(array), pick.getIndices(), pick.getAxis(), operand);
            return;
        }
        try (Masks masks = new Masks()) {
            if (value instanceof NDArray && PaddleHabits.applyTo(array.getManager())) {
                assignAnyShape(own(array), items(index, masks), (NDArray) value);
            } else {
                assign(own(array), items(index, masks), operand);
            }
        }
    }

    /** MXNet takes a value of any shape, if it has as many elements as the index selects. */
    private void assignAnyShape(BridgeArray array, List<Object> items, NDArray value) {
        try (NDArray target = BridgeArray.wrap(manager, Ops._index(array, items));
                NDArray fitted =
                        target.size() == value.size() ? value.reshape(target.getShape()) : null) {
            assign(array, items, fitted == null ? value : fitted);
        }
    }

    @Override
    public void set(NDArray array, NDIndexFullSlice slice, NDArray value) {
        assign(own(array), items(slice), value);
    }

    @Override
    public void set(NDArray array, NDIndexFullSlice slice, Number value) {
        assign(own(array), items(slice), new Scalar(value));
    }

    @Override
    public void set(NDArray array, NDIndexBooleans mask, NDArray value) {
        try (Masks masks = new Masks()) {
            assign(own(array), List.of(masks.of(mask)), value);
        }
    }

    @Override
    public void setScalar(NDArray array, NDIndex index, Number value) {
        try (NDArray chosen = get(array, index)) {
            if (chosen.size() != 1) {
                throw new IllegalArgumentException("The index selects shape " + chosen.getShape());
            }
        }
        set(array, index, value);
    }

    /** A write to the copy of another engine's array would be lost. */
    private static BridgeArray own(NDArray array) {
        if (!(array instanceof BridgeArray)) {
            throw new IllegalArgumentException(
                    "Another engine's NDArray cannot be set by index: use manager.from(array)");
        }
        return (BridgeArray) array;
    }

    private static NDIndexFullPick pickOf(NDArray array, NDIndex index) {
        for (NDIndexElement element : index.getIndices()) {
            if (element instanceof NDIndexPick) {
                return NDIndexFullPick.fromIndex(index, array.getShape())
                        .filter(pick -> index.getEllipsisIndex() < 0)
                        .orElseThrow(
                                () -> new IllegalArgumentException("Only ':' can go with a pick"));
            }
        }
        return null;
    }

    private static List<Object> items(NDIndex index, Masks masks) {
        List<Object> items = new ArrayList<>();
        for (NDIndexElement element : index.getIndices()) {
            if (element instanceof NDIndexFixed) {
                items.add(((NDIndexFixed) element).getIndex());
            } else if (element instanceof NDIndexBooleans) {
                items.add(masks.of((NDIndexBooleans) element));
            } else if (element instanceof NDIndexTake) {
                items.add(((NDIndexTake) element).getIndex());
            } else if (element instanceof NDIndexNull) {
                items.add(null);
            } else {
                items.add(element instanceof NDIndexSlice ? element : ALL);
            }
        }
        if (index.getEllipsisIndex() >= 0) {
            items.add(index.getEllipsisIndex(), Encoder.ELLIPSIS);
        }
        return items;
    }

    private static List<Object> items(NDIndexFullSlice slice) {
        List<Object> items = new ArrayList<>();
        for (int i = 0; i < slice.getMin().length; i++) {
            items.add(new NDIndexSlice(slice.getMin()[i], slice.getMax()[i], slice.getStep()[i]));
        }
        for (int axis : slice.getToSqueeze()) {
            items.set(axis, slice.getMin()[axis]);
        }
        return items;
    }

    /** Boolean copies of the masks that have another dtype, which Python takes for positions. */
    private static final class Masks implements AutoCloseable {

        private final List<Handle> copies = new ArrayList<>();

        /** Returns the mask as booleans, which last until this is closed. */
        Object of(NDIndexBooleans mask) {
            NDArray given = mask.getIndex();
            if (given.getDataType() == DataType.BOOLEAN) {
                return given;
            }
            Handle copy = (Handle) Ops._cast(given, DataType.BOOLEAN);
            copies.add(copy);
            return copy;
        }

        @Override
        public void close() {
            copies.forEach(Handle::release);
        }
    }
}
