package org.ndbridge.internal.model;

import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.ParameterStore;

import java.util.Arrays;
import java.util.List;

/** Runs a model that learns on zeros, because what it declares may leave sizes open. */
final class Trial {

    private Trial() {}

    /** Returns the shapes of the outputs. A batch size may be -1, and then stays so. */
    static Shape[] outputShapes(PythonBlock block, Shape[] shapes) {
        List<PythonBlock.Spec> specs = block.inputSpecs();
        if (shapes.length != specs.size()) {
            throw new IllegalArgumentException(
                    "The model takes " + specs.size() + " input(s), not " + shapes.length);
        }
        NDManager owner = block.getDirectParameters().valueAt(0).getArray().getManager();
        try (NDManager manager = owner.getEngine().newBaseManager(owner.getDevice())) {
            NDList zeros = new NDList();
            for (int i = 0; i < shapes.length; i++) {
                Shape sizes =
                        new Shape(Arrays.stream(shapes[i].getShape()).map(Math::abs).toArray());
                zeros.add(manager.zeros(sizes, specs.get(i).dataType));
            }
            NDList results = block.forward(new ParameterStore(manager, false), zeros, false);
            Shape[] found = results.getShapes();
            boolean isOpen = Arrays.stream(shapes).anyMatch(Trial::hasOpenBatch);
            for (int i = 0; isOpen && i < found.length; i++) {
                if (hasOpenBatch(block.describeOutput().get(results.get(i).getName()))) {
                    found[i] = new Shape(-1).addAll(found[i].slice(1));
                }
            }
            return found;
        }
    }

    private static boolean hasOpenBatch(Shape shape) {
        return shape != null && shape.dimension() > 0 && shape.get(0) == -1;
    }
}
