package org.ndbridge.programs;

import ai.djl.Model;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDList;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.NoopTranslator;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;

/**
 * Runs Python models one after another, each on the process id, and prints a line for each. For an
 * embedding model of the hub that is the length of a vector, and any other model is only loaded.
 */
public final class PythonModels {

    private PythonModels() {}

    /** Takes their folders or names. */
    public static void main(String[] args) {
        for (String model : args) {
            try {
                System.out.println(model.startsWith("hf://") ? embed(model) : run(Path.of(model)));
            } catch (Exception e) {
                System.out.println(e.toString().replaceAll("\\R", " "));
            }
        }
    }

    private static String run(Path folder) throws Exception {
        try (Model model = Model.newInstance("model", "NDBridge")) {
            if (!Files.exists(folder.resolve("model.py"))) {
                model.load(folder);
                return "loaded";
            }
            model.load(folder, null, Map.of("runtime", "python"));
            try (Predictor<NDList, NDList> predictor = model.newPredictor(new NoopTranslator())) {
                long pid = ProcessHandle.current().pid();
                NDList input = new NDList(model.getNDManager().create(pid));
                return Arrays.toString(predictor.predict(input).head().toArray());
            }
        }
    }

    private static String embed(String url) throws Exception {
        Criteria.Builder<String, float[]> criteria =
                Criteria.builder().setTypes(String.class, float[].class).optEngine("NDBridge");
        try (ZooModel<String, float[]> model = criteria.optModelUrls(url).build().loadModel();
                Predictor<String, float[]> predictor = model.newPredictor()) {
            return String.valueOf(predictor.predict("A text.").length);
        }
    }
}
