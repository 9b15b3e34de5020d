package org.ndbridge.programs;

import ai.djl.Model;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.translate.NoopTranslator;
import ai.djl.translate.TranslateException;

import org.ndbridge.internal.Workloads;

import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;

/** Ends with calls in flight, and with a shutdown hook that takes its time and uses the engine. */
public final class Lifecycle {

    private Lifecycle() {}

    /** Takes how to end (return, exit, throw or wait), and a model of images. */
    public static void main(String[] args) throws Exception {
        Workloads.spin();
        NDManager manager = CompletableFuture.supplyAsync(NDManager::newBaseManager).get();
        NDArray image = manager.ones(new Shape(1, 3, 300, 300));
        Model model = Model.newInstance("busy");
        model.load(Path.of(args[1]));
        Predictor<NDList, NDList> predictor = model.newPredictor(new NoopTranslator());
        Workloads.multiply(manager.ones(new Shape(400, 400)));
        Workloads.forever(() -> predict(predictor, image));
        addHook(manager);
        Thread.sleep(300);
        System.out.println("ready");
        switch (args[0]) {
            case "exit":
                System.exit(7);
                break;
            case "throw":
                throw new IllegalStateException("on purpose");
            case "wait":
                Thread.sleep(60_000);
                break;
            default:
                break;
        }
    }

    private static void predict(Predictor<NDList, NDList> predictor, NDArray image) {
        try {
            predictor.predict(new NDList(image)).close();
        } catch (TranslateException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Adds the hook, as a Java library in a Python process would. */
    public static void addHook(NDManager manager) {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> finish(manager)));
    }

    private static void finish(NDManager manager) {
        try {
            Thread.sleep(200);
            System.out.println("hook " + manager.create(new float[] {1, 2}).sum().getFloat());
        } catch (InterruptedException e) {
            System.out.println("hook interrupted");
        }
    }
}
