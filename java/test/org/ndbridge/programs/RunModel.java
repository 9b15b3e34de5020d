package org.ndbridge.programs;

import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.TranslateException;

import java.util.Arrays;

/** Runs a model twice on a row of ones, and prints each result or error. */
public final class RunModel {

    private RunModel() {}

    /** Takes the model's URL, and then options as key=value. */
    public static void main(String[] args) throws Exception {
        Criteria.Builder<NDList, NDList> criteria =
                Criteria.builder().setTypes(NDList.class, NDList.class).optModelUrls(args[0]);
        for (int i = 1; i < args.length; i++) {
            criteria.optOption(args[i].split("=")[0], args[i].split("=")[1]);
        }
        try (ZooModel<NDList, NDList> model = criteria.build().loadModel();
                Predictor<NDList, NDList> predictor = model.newPredictor();
                NDManager manager = NDManager.newBaseManager()) {
            for (int i = 0; i < 2; i++) {
                try {
                    NDList outputs = predictor.predict(new NDList(manager.ones(new Shape(1, 4))));
                    System.out.println(Arrays.toString(outputs.head().toFloatArray()));
                } catch (TranslateException e) {
                    System.out.println(e.getCause());
                }
            }
        }
    }
}
