package org.ndbridge.programs;

import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.training.GradientCollector;
import ai.djl.translate.NoopTranslator;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;

/** Work that needs a deep native stack, from threads that have little. Run it with -Xss256k. */
public final class SmallStacks {

    /** Large enough for BLAS to use threads. */
    private static final int SIZE = 300;

    private SmallStacks() {}

    /** Takes the folder of a Python model that inverts a matrix. Prints a line for each thread. */
    public static void main(String[] args) throws Exception {
        Callable<String> work = () -> work(Path.of(args[0]));
        System.out.println("main " + work.call());
        System.out.println("nearly full " + atTheEndOfTheStack());
        if (Runtime.version().feature() >= 21) {
            FutureTask<String> task = new FutureTask<>(work);
            Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
            System.out.println("virtual " + task.get());
        }
    }

    private static String work(Path folder) throws Exception {
        try (NDManager manager = NDManager.newBaseManager("NDBridge");
                Model model = Model.newInstance("solve", "NDBridge")) {
            NDArray twos = manager.eye(SIZE).mul(2);
            for (DataType dtype : new DataType[] {DataType.FLOAT32, DataType.FLOAT64}) {
                callEveryOp(twos.toType(dtype, false));
            }
            model.load(folder, null, Map.of("runtime", "python"));
            try (Predictor<NDList, NDList> predictor = model.newPredictor(new NoopTranslator())) {
                NDArray[] halves = {
                    twos.inverse(),
                    manager.invoke("solve", new NDList(twos), null).head(),
                    predictor.predict(new NDList(twos)).head(),
                    gradientOfInverse(twos).mul(-2)
                };
                return Arrays.toString(Arrays.stream(halves).map(x -> x.getFloat(7, 7)).toArray());
            }
        }
    }

    /** Calls each method that takes nothing, or one array. A refusal is as good as a result. */
    private static void callEveryOp(NDArray matrix) throws IllegalAccessException {
        for (Method method : NDArray.class.getMethods()) {
            Class<?>[] types = method.getParameterTypes();
            boolean fits = types.length == 0 || types.length == 1 && types[0] == NDArray.class;
            // An array as an index would select SIZE rows for each of its elements.
            if (fits
                    && method.getReturnType() == NDArray.class
                    && !method.getName().equals("get")) {
                try (NDManager scope = matrix.getManager().newSubManager()) {
                    NDArray copy = matrix.duplicate();
                    copy.attach(scope);
                    method.invoke(copy, Arrays.copyOf(new Object[] {matrix}, types.length));
                } catch (InvocationTargetException e) {
                    if (e.getCause() instanceof Error) {
                        throw (Error) e.getCause();
                    }
                }
            }
        }
    }

    private static NDArray gradientOfInverse(NDArray matrix) {
        NDArray leaf = matrix.duplicate();
        leaf.setRequiresGradient(true);
        try (GradientCollector collector = Engine.getEngine("NDBridge").newGradientCollector()) {
            collector.backward(leaf.inverse());
        }
        return leaf.getGradient();
    }

    /**
     * Multiplies matrices at each depth, from where the stack overflows upwards, until it works.
     */
    private static double atTheEndOfTheStack() {
        try (NDManager manager = NDManager.newBaseManager("NDBridge")) {
            return descend(manager.eye(SIZE, SIZE, 0, DataType.FLOAT64).mul(2)).getDouble(7, 7);
        }
    }

    private static NDArray descend(NDArray matrix) {
        try {
            return descend(matrix);
        } catch (StackOverflowError e) {
            return matrix.matMul(matrix);
        }
    }
}
